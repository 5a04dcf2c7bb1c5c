/* A sum with compensation for rounding: a chain of four additions. */
double compensated_sum(int n, const double *restrict x)
{
    double sum = 0, lost = 0;
    for (int i = 0; i < n; i++) {
        double term = x[i] - lost;
        double next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    return sum;
}
