/* Divides each row by its sum. */
void normalise_rows(int n, const double a[restrict n][n], double b[restrict n][n])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++)
            sum += a[i][j];
        for (int j = 0; j < n; j++)
            b[i][j] = a[i][j] / sum;
    }
}
