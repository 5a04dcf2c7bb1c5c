/* A dot product whose sum keeps its order within each thread. */
double dot(int n, const double *restrict x, const double *restrict y)
{
    double sum = 0;
    #pragma omp parallel for reduction(+:sum)
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}
