/* Averages a grid onto one half as fine. */
void restriction(int n, const double fine[restrict 2*n][2*n], double coarse[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            coarse[i][j] = 0.25 * (fine[2*i][2*j] + fine[2*i][2*j + 1] + fine[2*i + 1][2*j] + fine[2*i + 1][2*j + 1]);
}
