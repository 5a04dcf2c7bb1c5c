/* A sparse product with seven entries in each row. */
void sparse_rows(int n, const int *restrict column, const double *restrict value, const double x[restrict n],
    double *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int k = 0; k < 7; k++)
            sum += value[7*i + k] * x[column[7*i + k]];
        y[i] = sum;
    }
}
