/* Scales a vector into another. */
void scale(int n, const double *restrict x, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = 1.5 * x[i];
}
