/* The differences along the edges of a graph. */
void edge_lengths(int n, const int *restrict from, const int *restrict to, const double x[restrict n],
    double *restrict length)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        length[i] = x[to[i]] - x[from[i]];
}
