/* A transposed matrix times a vector, a row at a time. */
void transposed_product(int n, const double a[restrict n][n], const double *restrict x, double *restrict y)
{
    for (int j = 0; j < n; j++)
        y[j] = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[j] += a[i][j] * x[i];
}
