/* Fills a vector with a constant. */
void fill(int n, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = 0.75;
}
