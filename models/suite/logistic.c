#include <math.h>

/* The logistic function. */
void logistic(int n, const double *restrict x, double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = 1 / (1 + exp(-x[i]));
}
