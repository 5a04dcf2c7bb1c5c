#include <math.h>

/* Relaxes a grid until it settles. How many sweeps that takes depends on the data. */
void relax(int n, double a[restrict n][n], double b[restrict n][n])
{
    double change = 1;
    while (change > 2e-2) {
        change = 0;
        #pragma omp parallel for reduction(+:change)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                b[i][j] = 0.25 * (a[i-1][j] + a[i+1][j] + a[i][j-1] + a[i][j+1]);
                change += fabs(b[i][j] - a[i][j]) / n / n;
            }

        #pragma omp parallel for
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = b[i][j];
    }
}
