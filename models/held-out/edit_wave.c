/* A wavefront recurrence over a table, as in aligning two sequences. */
void edit_wave(int n, const float cost[restrict n][n], float table[restrict n][n])
{
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            table[i][j] = cost[i][j] + 0.3f * (table[i-1][j] + table[i-1][j-1]) + 0.3f * table[i][j-1];
}
