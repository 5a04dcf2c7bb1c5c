/* Adds a grid to one twice as fine. */
void prolongation(int n, const double coarse[restrict n][n], double fine[restrict 2*n][2*n])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            fine[2*i][2*j] += 1e-6 * coarse[i][j];
            fine[2*i][2*j + 1] += 1e-6 * coarse[i][j];
            fine[2*i + 1][2*j] += 1e-6 * coarse[i][j];
            fine[2*i + 1][2*j + 1] += 1e-6 * coarse[i][j];
        }
}
