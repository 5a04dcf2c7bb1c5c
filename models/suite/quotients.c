/* Two divisions for each element. */
void quotients(int n, const double *restrict x, const double *restrict y, double *restrict z)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        z[i] = x[i] / y[i] + 1 / (1 + x[i]);
}
