/* A lower triangle times a vector; the threads get unequal shares. */
void lower_product(int n, const double a[restrict n][n], const double *restrict x, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j <= i; j++)
            sum += a[i][j] * x[j];
        y[i] = sum;
    }
}
