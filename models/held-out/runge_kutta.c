/* Combines the four stages of a Runge-Kutta step. */
void runge_kutta(int n, const double k[restrict 4][n], double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] += 1e-6 * (k[0][i] + 2 * k[1][i] + 2 * k[2][i] + k[3][i]);
}
