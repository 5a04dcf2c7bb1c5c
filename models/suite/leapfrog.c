/* Four time steps of springs that are not coupled. */
void leapfrog(int n, double *restrict x, double *restrict v, const double *restrict stiffness)
{
    for (int step = 0; step < 4; step++) {
        #pragma omp parallel for
        for (int i = 0; i < n; i++)
            v[i] -= 1e-3 * stiffness[i] * x[i];
        #pragma omp parallel for
        for (int i = 0; i < n; i++)
            x[i] += 1e-3 * v[i];
    }
}
