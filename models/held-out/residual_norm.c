/* The squared residual of Poisson's equation on a line. */
double residual_norm(int n, const double *restrict u, const double *restrict f)
{
    double norm = 0;
    #pragma omp parallel for reduction(+:norm)
    for (int i = 1; i < n - 1; i++) {
        double residual = f[i] - 2 * u[i] + u[i - 1] + u[i + 1];
        norm += residual * residual;
    }
    return norm;
}
