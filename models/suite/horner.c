/* A polynomial of degree 8 at each element. */
void horner(int n, const double *restrict x, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double t = x[i];
        y[i] = 1 + t * (0.9 + t * (0.8 + t * (0.7 + t * (0.6 + t * (0.5 + t * (0.4 + t * (0.3 + t * 0.2)))))));
    }
}
