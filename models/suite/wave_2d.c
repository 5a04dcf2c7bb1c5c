/* One step of a wave with a stencil of fourth order. */
void wave_2d(int n, const float now[restrict n][n], const float speed[restrict n][n], float next[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 2; i < n - 2; i++)
        for (int j = 2; j < n - 2; j++)
            next[i][j] = now[i][j] + speed[i][j] * (-5 * now[i][j]
                + 1.33f * (now[i-1][j] + now[i+1][j] + now[i][j-1] + now[i][j+1])
                - 0.08f * (now[i-2][j] + now[i+2][j] + now[i][j-2] + now[i][j+2]));
}
