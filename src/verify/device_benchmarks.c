/* Generic microbenchmarks of a device. Each region is timed by the device; device.rs has the same constants. */
#include <stdlib.h>

enum { ELEMENTS = 1 << 24, THREADS = 64 * 8192, MULTIPLY_ADDS = 4096, HOPS = 20000, LINE = 16 };

/* Four independent chains of multiply-adds in each thread. */
#define ARITHMETIC(type) \
    for (int i = 0; i < THREADS; i++) { \
        type k = b[i], p = k, q = k + 1, r = k + 2, s = k + 3; \
        for (int step = 0; step < MULTIPLY_ADDS / 4; step++) p = p * k + k, q = q * k + k, r = r * k + k, s = s * k + k; \
        a[i] = p + q + r + s; \
    }

int main(void) {
    double *a = malloc(ELEMENTS * sizeof *a), *b = malloc(ELEMENTS * sizeof *b), *c = malloc(ELEMENTS * sizeof *c);
    /* Each line of c holds the number of another, far away. */
    for (long i = 0; i < ELEMENTS; i++) a[i] = 0, b[i] = 0.5, c[i] = (i / LINE * 1664525 + 12345) % (ELEMENTS / LINE) * LINE;
    #pragma acc data copyin(a[0:ELEMENTS], b[0:ELEMENTS], c[0:ELEMENTS])
    {
        /* The first launch also wakes the device. */
        #pragma acc parallel loop
        for (int i = 0; i < ELEMENTS; i++) a[i] = b[i];
        #pragma acc parallel loop
        for (int i = 0; i < 32; i++) a[i] = 1;
        #pragma acc parallel loop
        for (int i = 0; i < ELEMENTS; i++) a[i] = b[i] + 3 * c[i];
        #pragma acc parallel loop
        ARITHMETIC(float)
        #pragma acc parallel loop
        ARITHMETIC(double)
        #pragma acc serial
        {
            long at = 0;
            for (int hop = 0; hop < HOPS; hop++) at = c[at];
            a[0] = at;
        }
    }
    return 0;
}
