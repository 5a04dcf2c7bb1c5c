/* Takes every fourth element. */
void every_fourth(int n, const double *restrict x, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = x[4 * i];
}
