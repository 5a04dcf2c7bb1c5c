/* A continued fraction, from its last term to its first. */
double continued_fraction(int n, const double *restrict above, const double *restrict beside)
{
    double value = 1;
    for (int i = n - 1; i >= 0; i--)
        value = beside[i] + above[i] / value;
    return value;
}
