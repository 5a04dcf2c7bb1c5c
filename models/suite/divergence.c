/* The divergence of a vector field in three dimensions. */
void divergence(int n, const double u[restrict n][n][n], const double v[restrict n][n][n],
    const double w[restrict n][n][n], double d[restrict n][n][n])
{
    #pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++)
                d[i][j][k] = 0.5 * (u[i+1][j][k] - u[i-1][j][k] + v[i][j+1][k] - v[i][j-1][k]
                    + w[i][j][k+1] - w[i][j][k-1]);
}
