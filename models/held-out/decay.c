#include <math.h>

/* Amounts after each has decayed at its own rate. */
void decay(int n, const float *restrict amount, const float *restrict rate, float *restrict left)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        left[i] = amount[i] * expf(-rate[i]);
}
