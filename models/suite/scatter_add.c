/* Adds through an index. */
void scatter_add(int n, const int *restrict to, const double *restrict x, double y[restrict n])
{
    for (int i = 0; i < n; i++)
        y[to[i]] += x[i];
}
