/* A transposed matrix times a vector, down columns. */
void column_product(int n, const double a[restrict n][n], const double *restrict x, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++)
            sum += a[j][i] * x[j];
        y[i] = sum;
    }
}
