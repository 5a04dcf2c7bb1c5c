/* Relaxes the two colours of a chequerboard in turn. */
void red_black(int n, double a[restrict n][n])
{
    for (int colour = 0; colour < 2; colour++) {
        #pragma omp parallel for
        for (int i = 1; i < n - 1; i++)
            for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
                a[i][j] = 0.25 * (a[i-1][j] + a[i+1][j] + a[i][j-1] + a[i][j+1]);
    }
}
