/* Ten sweeps of a five-point stencil over an n by n grid, with the data kept on the device between them. */
void stencil(int n, double *restrict a, double *restrict b)
{
    #pragma acc data copy(a[0:n*n]) create(b[0:n*n])
    for (int sweep = 0; sweep < 10; sweep++) {
        #pragma acc parallel loop collapse(2)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i*n + j] = 0.25 * (a[(i-1)*n + j] + a[(i+1)*n + j] + a[i*n + j-1] + a[i*n + j+1]);

        #pragma acc parallel loop collapse(2)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i*n + j] = b[i*n + j];
    }
}
