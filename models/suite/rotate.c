/* A plane rotation of two vectors, in place. */
void rotate(int n, double *restrict x, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double turned = 0.8 * x[i] + 0.6 * y[i];
        y[i] = 0.8 * y[i] - 0.6 * x[i];
        x[i] = turned;
    }
}
