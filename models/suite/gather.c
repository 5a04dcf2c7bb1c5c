/* Reads through an index. */
void gather(int n, const int *restrict from, const double x[restrict n], double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = x[from[i]];
}
