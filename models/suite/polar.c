#include <math.h>

/* Points from their radii and angles. */
void polar(int n, const double *restrict radius, const double *restrict angle, double *restrict x)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        x[i] = radius[i] * cos(angle[i]);
}
