/* One sweep of a seven-point stencil in three dimensions. */
void seven_point(int n, const double a[restrict n][n][n], double b[restrict n][n][n])
{
    #pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++)
                b[i][j][k] = 0.4 * a[i][j][k] + 0.1 * (a[i-1][j][k] + a[i+1][j][k] + a[i][j-1][k]
                    + a[i][j+1][k] + a[i][j][k-1] + a[i][j][k+1]);
}
