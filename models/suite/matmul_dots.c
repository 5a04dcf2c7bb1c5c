/* A matrix product by dot products, which walk columns. */
void matmul_dots(int n, const double a[restrict n][n], const double b[restrict n][n], double c[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
}
