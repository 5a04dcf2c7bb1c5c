/* A filter with 32 taps. */
void fir(int n, const float *restrict x, const float *restrict taps, float *restrict y)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < 32; k++)
            sum += taps[k] * x[i + k];
        y[i] = sum;
    }
}
