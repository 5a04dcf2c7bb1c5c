/* A matrix of five diagonals times a vector. */
void banded(int n, const double band[restrict 5][n], const double *restrict x, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 2; i < n - 2; i++)
        y[i] = band[0][i] * x[i-2] + band[1][i] * x[i-1] + band[2][i] * x[i] + band[3][i] * x[i+1]
            + band[4][i] * x[i+2];
}
