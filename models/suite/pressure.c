/* The pressure of an ideal gas from its conserved quantities. */
void pressure(int n, const double *restrict density, const double *restrict momentum, const double *restrict energy,
    double *restrict p)
{
    #pragma acc parallel loop copyin(density[0:n], momentum[0:n], energy[0:n]) copyout(p[0:n])
    for (int i = 0; i < n; i++)
        p[i] = 0.4 * (energy[i] - 0.5 * momentum[i] * momentum[i] / density[i]);
}
