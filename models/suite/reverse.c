/* Reverses a vector into another. */
void reverse(int n, const float *restrict x, float *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = x[n - 1 - i];
}
