/* Integer arithmetic on two vectors. */
void integer_mix(int n, const unsigned *restrict x, const unsigned *restrict y, unsigned *restrict z)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        z[i] = (x[i] ^ (y[i] << 3)) + (y[i] >> 2);
}
