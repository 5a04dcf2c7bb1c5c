/* Moves a vector part of the way to another, in place. */
void blend(int n, const float *restrict x, float *restrict y)
{
    #pragma acc parallel loop copyin(x[0:n]) copy(y[0:n])
    for (int i = 0; i < n; i++)
        y[i] = 0.5f * y[i] + 0.5f * x[i];
}
