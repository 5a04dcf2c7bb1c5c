/* A sum of squares that may be vectorised. */
double norm_simd(int n, const double *restrict x)
{
    double sum = 0;
    #pragma omp parallel for simd reduction(+:sum)
    for (int i = 0; i < n; i++)
        sum += x[i] * x[i];
    return sum;
}
