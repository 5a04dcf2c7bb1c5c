/* The sum of each column, a row at a time. */
void column_sums(int n, const float a[restrict n][n], float *restrict sums)
{
    for (int j = 0; j < n; j++)
        sums[j] = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            sums[j] += a[i][j];
}
