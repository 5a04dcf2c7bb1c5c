/* The trace of the product of two matrices. */
double trace_product(int n, const double a[restrict n][n], const double b[restrict n][n])
{
    double trace = 0;
    #pragma omp parallel for reduction(+:trace)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            trace += a[i][j] * b[j][i];
    return trace;
}
