/* Cross products of vectors whose components lie in separate rows. */
void cross(int n, const double a[restrict 3][n], const double b[restrict 3][n], double c[restrict 3][n])
{
    #pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        c[0][i] = a[1][i] * b[2][i] - a[2][i] * b[1][i];
        c[1][i] = a[2][i] * b[0][i] - a[0][i] * b[2][i];
        c[2][i] = a[0][i] * b[1][i] - a[1][i] * b[0][i];
    }
}
