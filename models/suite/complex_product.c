/* Multiplies complex numbers whose parts alternate. */
void complex_product(int n, const double *restrict a, const double *restrict b, double *restrict c)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        c[2*i] = a[2*i] * b[2*i] - a[2*i + 1] * b[2*i + 1];
        c[2*i + 1] = a[2*i] * b[2*i + 1] + a[2*i + 1] * b[2*i];
    }
}
