#include <math.h>

/* The potential at each of many points from 64 charges. */
void potential(int n, const double *restrict x, const double *restrict y, const double *restrict charge_x,
    const double *restrict charge_y, double *restrict v)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < 64; j++) {
            double dx = x[i] - charge_x[j], dy = y[i] - charge_y[j];
            sum += 1 / sqrt(dx * dx + dy * dy + 0.01);
        }
        v[i] = sum;
    }
}
