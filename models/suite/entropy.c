#include <math.h>

/* A sum of logarithms. */
double entropy(int n, const double *restrict p)
{
    double sum = 0;
    #pragma omp parallel for reduction(+:sum)
    for (int i = 0; i < n; i++)
        sum -= p[i] * log(p[i]);
    return sum;
}
