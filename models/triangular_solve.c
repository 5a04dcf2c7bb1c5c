/* Forward substitution with a lower triangular matrix: a triangular nest whose sum is a recurrence. */
void triangular_solve(int n, const double L[n][n], const double *restrict b, double *restrict x)
{
    for (int i = 0; i < n; i++) {
        double sum = b[i];
        for (int j = 0; j < i; j++)
            sum -= L[i][j] * x[j];
        x[i] = sum / L[i][i];
    }
}
