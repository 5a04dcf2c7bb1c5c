/* A recursive filter of second order. */
void smoothing_filter(int n, const double *restrict x, double *restrict y)
{
    for (int i = 2; i < n; i++)
        y[i] = 0.2 * x[i] + 0.5 * y[i - 1] + 0.3 * y[i - 2];
}
