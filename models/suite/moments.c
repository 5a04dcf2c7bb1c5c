/* The variance of a sample, in one pass. */
double moments(int n, const double *restrict x)
{
    double sum = 0, squares = 0;
    #pragma omp parallel for reduction(+:sum, squares)
    for (int i = 0; i < n; i++) {
        sum += x[i];
        squares += x[i] * x[i];
    }
    return squares / n - sum * sum / n / n;
}
