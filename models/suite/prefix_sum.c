/* Running totals. */
void prefix_sum(int n, const double *restrict x, double *restrict y)
{
    y[0] = x[0];
    for (int i = 1; i < n; i++)
        y[i] = y[i - 1] + x[i];
}
