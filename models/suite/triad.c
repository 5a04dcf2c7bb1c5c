/* The triad of four vectors. */
void triad(int n, double *restrict a, const double *restrict b, const double *restrict c, const double *restrict d)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        a[i] = b[i] + c[i] * d[i];
}
