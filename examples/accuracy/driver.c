/* Calls KERNEL once on empty caches. Bit k of INDICES says that its array k holds subscripts below n. */
#include <stdlib.h>

enum { ARRAYS = 8, ARRAY_BYTES = 8 << 20, SWEPT_BYTES = 4 << 20, STAGGER = 4096 + 5 * 64 };

void KERNEL(int n, void *, void *, void *, void *, void *, void *, void *, void *);

int main(int count, char **words)
{
    const int n = atoi(words[count - 1]);
    char *const block = calloc(ARRAYS + 1, ARRAY_BYTES);
    char *a[ARRAYS];
    for (int k = 0; k < ARRAYS; k++) {
        a[k] = block + (64 - (size_t)block % 64) + (size_t)k * (ARRAY_BYTES + STAGGER);
        for (int i = 0; (INDICES >> k & 1) && i < 8 * n; i++)
            ((int *)a[k])[i] = rand() % n;
    }
    volatile char *const other = malloc(SWEPT_BYTES);
    for (int i = 0; i < SWEPT_BYTES; i += 64)
        other[i] = 1;
    KERNEL(n, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
    return 0;
}
