/* The products of all pairs of rows. */
void gram(int n, const double a[restrict n][n], double g[restrict n][n])
{
    #pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i][k] * a[j][k];
            g[i][j] = sum;
        }
}
