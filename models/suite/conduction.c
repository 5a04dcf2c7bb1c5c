/* Heat in a block whose conductivity varies. */
void conduction(int n, const float t[restrict n][n][n], const float c[restrict n][n][n], float next[restrict n][n][n])
{
    #pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++)
                next[i][j][k] = t[i][j][k] + c[i][j][k] * (t[i-1][j][k] + t[i+1][j][k] + t[i][j-1][k]
                    + t[i][j+1][k] + t[i][j][k-1] + t[i][j][k+1] - 6 * t[i][j][k]);
}
