/* A summed-area table: totals along rows, then down columns. */
void summed_area(int n, const double a[restrict n][n], double b[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) {
            sum += a[i][j];
            b[i][j] = sum;
        }
    }
    for (int i = 1; i < n; i++)
        for (int j = 0; j < n; j++)
            b[i][j] += b[i-1][j];
}
