/* Forward elimination and back substitution for a tridiagonal system. */
void tridiagonal(int n, const double *restrict rhs, double *restrict ratio, double *restrict x)
{
    ratio[0] = 0.25;
    x[0] = 0.25 * rhs[0];
    for (int i = 1; i < n; i++) {
        double pivot = 1 / (4 - ratio[i - 1]);
        ratio[i] = pivot;
        x[i] = (rhs[i] - x[i - 1]) * pivot;
    }
    for (int i = n - 2; i >= 0; i--)
        x[i] -= ratio[i] * x[i + 1];
}
