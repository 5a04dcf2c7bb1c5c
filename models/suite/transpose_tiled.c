/* Transposes a matrix in tiles of 32 by 32. */
void transpose_tiled(int n, const double a[restrict n][n], double b[restrict n][n])
{
    #pragma omp parallel for
    for (int top = 0; top < n; top += 32)
        for (int left = 0; left < n; left += 32)
            for (int i = top; i < (top + 32 < n ? top + 32 : n); i++)
                for (int j = left; j < (left + 32 < n ? left + 32 : n); j++)
                    b[i][j] = a[j][i];
}
