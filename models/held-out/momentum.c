/* A step of gradient descent with momentum. */
void momentum(int n, float *restrict weight, float *restrict speed, const float *restrict gradient)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        speed[i] = 0.9f * speed[i] + gradient[i];
        weight[i] -= 1e-6f * speed[i];
    }
}
