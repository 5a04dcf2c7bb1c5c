/* Adds two outer products to a lower triangle. */
void lower_update(int n, const double *restrict x, const double *restrict y, double a[restrict n][n])
{
    #pragma omp parallel for schedule(dynamic, 32)
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            a[i][j] += 1e-6 * (x[i] * y[j] + y[i] * x[j]);
}
