/* The vector updates of one conjugate-gradient step: three loops over the same data. */
double conjugate_step(int n, double *restrict x, double *restrict r, double *restrict p, const double *restrict q)
{
    double norm = 0;
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        x[i] += 1e-6 * p[i];
    #pragma omp parallel for reduction(+:norm)
    for (int i = 0; i < n; i++) {
        r[i] -= 1e-9 * q[i];
        norm += r[i] * r[i];
    }
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        p[i] = r[i] + 0.5 * p[i];
    return norm;
}
