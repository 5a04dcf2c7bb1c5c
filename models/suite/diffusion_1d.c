/* Eight time steps of diffusion along a line. */
void diffusion_1d(int n, double *restrict a, double *restrict b)
{
    for (int step = 0; step < 8; step++) {
        #pragma omp parallel for
        for (int i = 1; i < n - 1; i++)
            b[i] = 0.25 * a[i - 1] + 0.5 * a[i] + 0.25 * a[i + 1];
        #pragma omp parallel for
        for (int i = 1; i < n - 1; i++)
            a[i] = 0.25 * b[i - 1] + 0.5 * b[i] + 0.25 * b[i + 1];
    }
}
