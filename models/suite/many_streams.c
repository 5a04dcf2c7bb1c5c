/* Combines eight vectors. */
void many_streams(int n, const double *restrict a, const double *restrict b, const double *restrict c,
    const double *restrict d, const double *restrict e, const double *restrict f, const double *restrict g,
    double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = a[i] * b[i] + c[i] * d[i] + e[i] * f[i] + g[i];
}
