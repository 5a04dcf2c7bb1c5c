/* Adds the outer product of two vectors to a matrix. */
void outer_product(int n, const double *restrict x, const double *restrict y, double a[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i][j] += 1e-6 * x[i] * y[j];
}
