/* Averages a matrix with its transpose, with rows dealt out on demand. */
void symmetrise(int n, const double a[restrict n][n], double b[restrict n][n])
{
    #pragma omp parallel for schedule(dynamic, 16)
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            b[i][j] = 0.5 * (a[i][j] + a[j][i]);
}
