/* A decaying total down each column in turn. */
void column_scan(int n, const double a[restrict n][n], double b[restrict n][n])
{
    #pragma omp parallel for
    for (int j = 0; j < n; j++) {
        double total = 0;
        for (int i = 0; i < n; i++) {
            total = 0.5 * total + a[i][j];
            b[i][j] = total;
        }
    }
}
