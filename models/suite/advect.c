/* Carries a field downwind, with a speed for each cell. */
void advect(int n, const double q[restrict n][n], const double u[restrict n][n], double next[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            next[i][j] = q[i][j] - 0.1 * u[i][j] * (2 * q[i][j] - q[i][j-1] - q[i-1][j]);
}
