/* A matrix product that adds whole rows. */
void matmul_rows(int n, const double a[restrict n][n], const double b[restrict n][n], double c[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            c[i][j] = 0;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += a[i][k] * b[k][j];
    }
}
