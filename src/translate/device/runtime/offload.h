/* What translated regions call: the table of data on the device, queues, and launches. */
#include <stddef.h>

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

/* The queue of work that the host waits for. */
#define OFFLOAD_SYNCHRONOUS (-2L)
/* A kernel with a reduction has at most this many blocks. */
#define OFFLOAD_MOST_PARTS 4096L

enum offload_flags {
    OFFLOAD_TO = 1,
    OFFLOAD_FROM = 2,
    /* It moves even if it is already there. */
    OFFLOAD_ALWAYS = 4,
    /* The program says that it is there; if it is not, it is copied both ways. */
    OFFLOAD_PRESENT = 8,
    /* It leaves, whatever else keeps it there. */
    OFFLOAD_FINALIZE = 16
};

/* Says which directive the calls that follow belong to, and which queue they join. */
void offload_at(const char *place, int timer, long queue);
/* Data that is mapped between these two stays on the device until the second. */
void offload_open(void);
void offload_close(void);

/* Each takes `bytes` from `start`, within the array at `base`. */
void offload_map(const void *base, const void *start, long bytes, int flags);
void offload_enter(const void *base, const void *start, long bytes, int flags);
void offload_exit(const void *base, const void *start, long bytes, int flags);
void offload_update(const void *base, const void *start, long bytes, int flags);
int offload_is_present(const void *base);
/* The bytes of the array at `base` that are on the device. */
long offload_present_bytes(const void *base);

void offload_wait(long queue);
void offload_wait_all(void);

typedef struct {
    enum { OFFLOAD_VALUE, OFFLOAD_ARRAY, OFFLOAD_CELL } kind;
    const char *name;
    const void *host;
    size_t bytes;
} offload_argument;
#define VALUE(x) {OFFLOAD_VALUE, #x, &(x), sizeof(x)}
#define ARRAY(x) {OFFLOAD_ARRAY, #x, (x), 0}
/* A scalar that the kernel writes, and the result of each of its blocks. */
#define CELL(x) {OFFLOAD_CELL, #x, &(x), sizeof(x)}
#define PARTS(x, blocks) {OFFLOAD_CELL, #x, (x), (blocks) * sizeof *(x)}

void offload_launch(int kernel, long blocks, long threads, int count, const offload_argument *arguments);

/* The least and the greatest value of a subscript, for arrays whose size no directive gives. */
typedef struct { long least, most; } range;
range range_of(long least, long most);
range range_at(long value);
range range_sum(range a, range b);
range range_difference(range a, range b);
range range_product(range a, range b);
range range_quotient(range a, range b);
range range_lesser(range a, range b);
range range_greater(range a, range b);
range range_union(range a, range b);
/* From the least of `a` to the greatest of `b`. */
range range_between(range a, range b);
/* That of the integers of `width` bytes at some subscripts of an array. */
range range_loaded(const void *array, range subscripts, int width);
void offload_map_range(const void *base, range subscripts, size_t width, int flags);

/* The API's side, in device.c. */

typedef struct { void *buffer; long offset; } device_pointer;
void offload_fail(const char *format, ...) __attribute__((noreturn));
void device_start(int is_checking);
void *device_allocate(size_t bytes);
void device_free(void *buffer);
void device_wait(int queue);
/* With `is_timed`, these wait and give the seconds that the device measured. */
double device_copy(int queue, device_pointer device, void *host, size_t bytes, int to_device, int is_timed);
double device_launch(int queue, int kernel, long blocks, long threads, int count, const offload_argument *arguments,
                     const device_pointer *pointers, int is_timed);
/* Writes one line: cores, clock in Hz, memory and cache in bytes, threads in a warp, and the name. */
void device_describe(char *line, size_t length);
#define DEVICE_QUEUES 16
