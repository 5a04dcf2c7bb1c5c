/* Solves with an upper triangle. */
void back_substitution(int n, const double u[restrict n][n], const double *restrict b, double *restrict x)
{
    for (int i = n - 1; i >= 0; i--) {
        double rest = b[i];
        for (int j = i + 1; j < n; j++)
            rest -= u[i][j] * x[j];
        x[i] = rest / u[i][i];
    }
}
