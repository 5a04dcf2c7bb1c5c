#include <math.h>

/* Lengths of vectors in three dimensions. */
void distances(int n, const double *restrict x, const double *restrict y, const double *restrict z,
    double *restrict r)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        r[i] = sqrt(x[i] * x[i] + y[i] * y[i] + z[i] * z[i]);
}
