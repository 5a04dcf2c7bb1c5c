#include <math.h>

/* The largest difference between two vectors. */
double largest(int n, const double *restrict x, const double *restrict y)
{
    double most = 0;
    #pragma omp parallel for reduction(max:most)
    for (int i = 0; i < n; i++) {
        double gap = fabs(x[i] - y[i]);
        most = gap > most ? gap : most;
    }
    return most;
}
