/* Transposes a matrix. */
void transpose(int n, const double a[restrict n][n], double b[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            b[i][j] = a[j][i];
}
