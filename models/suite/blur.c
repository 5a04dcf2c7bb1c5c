/* A blur over three by three pixels. */
void blur(int n, const float a[restrict n][n], float b[restrict n][n])
{
    #pragma acc parallel loop copyin(a[0:n][0:n]) copy(b[0:n][0:n])
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            b[i][j] = 0.0625f * (a[i-1][j-1] + a[i-1][j+1] + a[i+1][j-1] + a[i+1][j+1])
                + 0.125f * (a[i-1][j] + a[i+1][j] + a[i][j-1] + a[i][j+1]) + 0.25f * a[i][j];
}
