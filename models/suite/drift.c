struct particle {
    double x, y, z, vx, vy, vz, mass, charge;
};

/* Moves particles that are stored as an array of structs. */
void drift(int n, struct particle *restrict p)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        p[i].x += 1e-6 * p[i].vx;
        p[i].y += 1e-6 * p[i].vy;
        p[i].z += 1e-6 * p[i].vz;
    }
}
