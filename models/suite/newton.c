/* Square roots by six of Newton's steps. */
void newton(int n, const double *restrict x, double *restrict root)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double guess = x[i];
        for (int step = 0; step < 6; step++)
            guess = 0.5 * (guess + x[i] / guess);
        root[i] = guess;
    }
}
