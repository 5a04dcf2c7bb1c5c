/* Generic microbenchmarks of the host. Each writes a line, "number name argument seconds", to the file in argv[1],
   once in each of PASSES passes: other work on a machine comes in bursts, which seldom hit a benchmark every time.
   argv[2] is the size of a cache line, and the rest are the sizes of the caches, nearest first. */
#define _GNU_SOURCE
#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#if defined(__x86_64__)
#define KEEP(value) __asm__ volatile("" : "+x"(value))
#elif defined(__aarch64__)
#define KEEP(value) __asm__ volatile("" : "+w"(value))
#else
#define KEEP(value) __asm__ volatile("" : "+m"(value))
#endif
#define KEEP_INTEGER(value) __asm__ volatile("" : "+r"(value))
#define FOUR(code) code code code code
#define SIXTEEN(code) FOUR(FOUR(code))
#define BENCHMARK static __attribute__((noinline)) void

typedef double vector __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
#if defined(__AVX512F__)
typedef double wide __attribute__((vector_size(64), aligned(8), may_alias));
#else
typedef vector wide;
#endif
typedef float single_vector __attribute__((vector_size(VECTOR_BYTES)));

static FILE *results;
static int result_count;
static char *memory;
static size_t line, memory_bytes, rows, pitch, working_bytes;
static volatile double seed = 1.0000001, sink;

/* The least time of one unit of work, where `run(n)` does n * units of them. The passes share the budget. */
static double best_time(void (*run)(long), double units, double budget) {
    long repeats = 1;
    double best = INFINITY, start = omp_get_wtime();
    for (int samples = 0; samples < 2 || omp_get_wtime() - start < budget / PASSES;) {
        double before = omp_get_wtime();
        run(repeats);
        double elapsed = omp_get_wtime() - before;
        if (elapsed < 2e-4) {
            repeats *= 2;
        } else {
            best = fmin(best, elapsed / repeats / units);
            samples++;
        }
    }
    return best;
}

static void report(const char *name, double argument, double seconds) {
    fprintf(results, "%d %s %.17g %.17g\n", result_count++, name, argument, seconds);
    fflush(results);
}

static void measure(const char *name, void (*run)(long), double units) { report(name, 0, best_time(run, units, 0.03)); }

/* The core */

BENCHMARK cycle(long n) {
    long a = n, b = 3;
    for (long i = 0; i < n; i++) { SIXTEEN(a += b; KEEP_INTEGER(a); b ^= a; KEEP_INTEGER(b);) }
}

BENCHMARK issue(long n) {
    for (long i = 0; i < n; i++) { FOUR(SIXTEEN(__asm__ volatile("nop");)) }
}

/* One dependent chain of `step`, and twelve independent ones. */
#define CHAIN(step, x) x = step(x); KEEP(x);
#define TWELVE(type, first, second) { \
        type k = (type){0} + (float)seed, a = k, b = k, c = k, d = k, e = k, f = k, g = k, h = k, p = k, q = k, r = k, s = k; \
        KEEP(k); \
        for (long i = 0; i < n; i++) { \
            CHAIN(first, a) CHAIN(second, b) CHAIN(first, c) CHAIN(second, d) CHAIN(first, e) CHAIN(second, f) \
            CHAIN(first, g) CHAIN(second, h) CHAIN(first, p) CHAIN(second, q) CHAIN(first, r) CHAIN(second, s) \
        } \
    }
#define OPERATION(name, scalar, type, step) \
    BENCHMARK name##_latency(long n) { \
        scalar k = (float)seed, x = 1.7 * k; \
        KEEP(k); \
        for (long i = 0; i < n; i++) { FOUR(CHAIN(step, x)) } \
    } \
    BENCHMARK name##_interval(long n) TWELVE(type, step, step)
#define MEASURE_OPERATION(name) measure(#name "_latency", name##_latency, 4), measure(#name "_interval", name##_interval, 12)

#define ADD(x) x + k
#define MULTIPLY(x) x * k
#define FUSED(x) x * k + k
#define DIVIDE(x) x / k
#define ROOT(x) __builtin_sqrt(x) + k
#define SINGLE_ROOT(x) __builtin_sqrtf(x) + k
OPERATION(add, double, vector, ADD)
OPERATION(multiply, double, vector, MULTIPLY)
OPERATION(fma, double, vector, FUSED)
OPERATION(divide, double, vector, DIVIDE)
OPERATION(divide_single, float, single_vector, DIVIDE)
OPERATION(sqrt, double, double, ROOT)
OPERATION(sqrt_single, float, float, SINGLE_ROOT)
#define GREATER(x) ({ double other = k; KEEP(other); x > other ? x : other; })
BENCHMARK maximum(long n) {
    double k = seed, x = 1.7 * k;
    for (long i = 0; i < n; i++) { FOUR(CHAIN(GREATER, x)) }
}
BENCHMARK floating_mix(long n) TWELVE(vector, ADD, MULTIPLY)

BENCHMARK divide_integer_latency(long n) {
    int x = 1000003, k = (int)(seed * 977);
    for (long i = 0; i < n; i++) { FOUR(x = x / k + 1000003; KEEP_INTEGER(x);) }
}

BENCHMARK divide_integer_interval(long n) {
    int k = (int)(seed * 977);
    for (long i = 0; i < n; i++) { FOUR(FOUR({ int x = 1000003; KEEP_INTEGER(x); x /= k; KEEP_INTEGER(x); })) }
}

/* A function over ordinary arguments: each call waiting for the last, and not. */
#define FUNCTION(name, type, call) \
    BENCHMARK name##_latency(long n) { \
        type y = 0, zero = seed - seed; \
        for (long i = 0; i < n; i++) for (int j = 0; j < 64; j++) { type x = (type)0.5 + j * (type)0.02 + y * zero; y = call; } \
        sink = y; \
    } \
    BENCHMARK name##_interval(long n) { \
        for (long i = 0; i < n; i++) for (int j = 0; j < 64; j++) { type x = (type)0.5 + j * (type)0.02; KEEP(x); x = call; KEEP(x); } \
    }
#define FUNCTIONS(each) \
    each(exp, double, exp(x)) each(log, double, log(x)) each(sin, double, sin(x)) each(cos, double, cos(x)) \
    each(tan, double, tan(x)) each(atan, double, atan(x)) each(tanh, double, tanh(x)) each(erf, double, erf(x)) \
    each(cbrt, double, cbrt(x)) each(pow, double, pow(x, x)) each(atan2, double, atan2(x, 1.3)) each(fmod, double, fmod(9.0, x)) \
    each(hypot, double, hypot(x, 1.3)) each(fmax, double, fmax(x, 1.3)) each(expf, float, expf(x)) each(logf, float, logf(x)) \
    each(sinf, float, sinf(x)) each(cosf, float, cosf(x)) each(tanhf, float, tanhf(x)) each(powf, float, powf(x, x)) \
    each(rand, double, x + rand())
FUNCTIONS(FUNCTION)
#define MEASURE_FUNCTION(name, type, call) \
    report("function_latency:" #name, 0, best_time(name##_latency, 64, 0.01)); \
    report("function_interval:" #name, 0, best_time(name##_interval, 64, 0.01));

/* Multiplications as the compiler vectorises them, which shows the width that it chooses. */
static double inputs[512] __attribute__((aligned(64))), outputs[512] __attribute__((aligned(64)));
BENCHMARK compiled_loop(long n) {
    for (long i = 0; i < n; i++) {
        for (int j = 0; j < 512; j++) outputs[j] = inputs[j] * inputs[j] * inputs[j] * inputs[j] * inputs[j] * inputs[j] * inputs[j];
        __asm__ volatile("" : : "r"(inputs), "r"(outputs) : "memory");
    }
}

/* Sixteen loads or stores a step. Vectors are at every alignment that an element can have. */
#define ACCESSES(name, type, action) \
    BENCHMARK name(long n) { \
        type x = (type){0} + seed; \
        for (long i = 0; i < n; i++) for (int step = 0; step < 8; step++) { \
            volatile type *p = (volatile type *)((double *)memory + step * 129); \
            SIXTEEN(action; p++;) \
        } \
    }
ACCESSES(loads, double, x = *p; KEEP(x))
ACCESSES(stores, double, *p = x)

/* What depends on the width of a vector. A shuffle takes every other element of two vectors. */
#if defined(__clang__)
#define SHUFFLED(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLED(a, b, ...) __builtin_shuffle(a, b, (int64_t __attribute__((vector_size(sizeof a)))){__VA_ARGS__})
#endif
#define VECTORS(type, ...) \
    ACCESSES(type##_loads, type, x = *p; KEEP(x)) \
    ACCESSES(type##_stores, type, *p = x) \
    ACCESSES(type##_accesses, type, x = p[136]; KEEP(x); x = *p; KEEP(x); p[272] = x) \
    BENCHMARK type##_shuffles(long n) { \
        type a = (type){0} + seed, b = a; \
        for (long i = 0; i < n; i++) { SIXTEEN({ KEEP(a); KEEP(b); type x = SHUFFLED(a, b, __VA_ARGS__); KEEP(x); }) } \
    }
#define MEASURE_VECTORS(type) \
    report("vector_loads", sizeof(type), best_time(type##_loads, 128, 0.03)), \
    report("vector_stores", sizeof(type), best_time(type##_stores, 128, 0.03)), \
    report("vector_accesses", sizeof(type), best_time(type##_accesses, 3 * 128, 0.03)), \
    report("shuffle", sizeof(type), best_time(type##_shuffles, 16, 0.03))
#if VECTOR_BYTES == 32
VECTORS(vector, 0, 2, 4, 6)
#else
VECTORS(vector, 0, 2)
#endif
#if defined(__AVX512F__)
VECTORS(wide, 0, 2, 4, 6, 8, 10, 12, 14)
#endif

BENCHMARK forwarding(long n) {
    volatile double *cell = (double *)memory;
    double k = seed;
    for (long i = 0; i < n; i++) { FOUR(*cell += k;) }
}

BENCHMARK atomic(long n) {
    for (long i = 0; i < n; i++) {
#pragma omp atomic
        *(double *)memory += 1;
    }
}

static uint64_t next_random(uint64_t *state) { return (*state = *state * 6364136223846793005u + 1442695040888963407u) >> 33; }

#define OUTCOMES (1 << 18)
static unsigned char outcomes[OUTCOMES];
BENCHMARK branches(long n) {
    for (long i = 0; i < n; i++) for (long j = 0; j < OUTCOMES; j++) if (outcomes[j]) __asm__ volatile("nop");
}

static void measure_core(void) {
    report("cycle", 0, best_time(cycle, 32, 0.3));
    measure("issue", issue, 64);
    MEASURE_OPERATION(add), MEASURE_OPERATION(multiply), MEASURE_OPERATION(divide), MEASURE_OPERATION(divide_single);
    MEASURE_OPERATION(sqrt), MEASURE_OPERATION(sqrt_single);
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA)
    MEASURE_OPERATION(fma);
#endif
    measure("floating_mix", floating_mix, 12), measure("maximum", maximum, 4);
    measure("divide_integer_latency", divide_integer_latency, 4), measure("divide_integer_interval", divide_integer_interval, 16);
    FUNCTIONS(MEASURE_FUNCTION)
    report("compiled_multiply", VECTOR_BYTES, best_time(compiled_loop, 512 * 6, 0.03));
    measure("loads", loads, 128), measure("stores", stores, 128);
    MEASURE_VECTORS(vector);
#if defined(__AVX512F__)
    MEASURE_VECTORS(wide);
#endif
    measure("forwarding", forwarding, 4), measure("atomic", atomic, 1);
    memset(outcomes, 0, OUTCOMES);
    measure("steady_branch", branches, OUTCOMES);
    uint64_t state = 1;
    for (long j = 0; j < OUTCOMES; j++) outcomes[j] = next_random(&state) & 1;
    measure("random_branch", branches, OUTCOMES);
}

/* Memory: every time is per line of `working_bytes`. */

static void read_range(const char *start, size_t bytes) {
    for (const wide *p = (const wide *)start, *end = (const wide *)(start + bytes); p < end;) { FOUR({ wide x = *p++; KEEP(x); }) }
}

BENCHMARK one_stream(long n) {
    for (long i = 0; i < n; i++) read_range(memory, working_bytes);
}

/* Four streams over `bytes`, staggered so that they do not share cache sets. */
#define STREAMS(start, bytes, action) { \
        size_t length = (bytes) / 4 / sizeof(wide), gap = length + 9 * line / sizeof(wide); \
        wide *a = (wide *)(start), *b = a + gap, *c = b + gap, *d = c + gap, k = (wide){0} + (seed - seed); \
        for (long i = 0; i < n; i++) for (size_t j = 0; j < length; j++) { action } \
    }
#define LOAD(stream) { wide x = stream[j]; KEEP(x); KEEP(k); }
#define READ_ALL LOAD(a) LOAD(b) LOAD(c) LOAD(d)
#define WRITE_HALF a[j] = b[j] + k; c[j] = d[j] + k; KEEP(k);
#define WRITE_ALL a[j] += k; b[j] += k; c[j] += k; d[j] += k; KEEP(k);
BENCHMARK all_written(long n) STREAMS(memory, working_bytes, WRITE_ALL)
BENCHMARK many_streams(long n) STREAMS(memory, working_bytes, READ_ALL)
BENCHMARK half_written(long n) STREAMS(memory, working_bytes, WRITE_HALF)

/* With 4 * `rows` more loads of each vector of one stream, at other alignments, as a stencil makes them. */
#define REREAD(type) \
    BENCHMARK type##_rereads(long n) { \
        type *a = (type *)memory, *b = a + working_bytes / 2 / sizeof(type) + 9 * line / sizeof(type); \
        for (long i = 0; i < n; i++) for (size_t j = 0, length = working_bytes / 2 / sizeof(type), count = rows; j < length; j++) { \
            type x = a[j]; \
            for (size_t r = 0; r < count; r++) { const double *p = (double *)(a + j); FOUR(x = *(volatile type *)++p; KEEP(x);) } \
            KEEP(x); \
            b[j] = x; \
        } \
    }
REREAD(vector)
REREAD(wide)

/* With `rows` dependent additions for each vector of one stream, to see how core and memory time overlap. */
BENCHMARK streams_with_work(long n)
    STREAMS(memory, working_bytes, LOAD(b) LOAD(c) LOAD(d) wide x = a[j]; for (size_t r = 0; r < rows; r++) { k += x; KEEP(k); })

/* Streams that end after `rows` bytes and start again elsewhere: read in vectors, and as one chain of sums. */
#define SEGMENTS(name, action) \
    BENCHMARK name(long n) { \
        double sum = 0; \
        for (long i = 0; i < n; i++) for (size_t done = 0; done < working_bytes; done += rows) { \
            const char *start = memory + done / rows * (rows + rows / 2 + line); \
            action; \
        } \
        KEEP(sum); \
    }
SEGMENTS(segments, read_range(start, rows))
SEGMENTS(summed_segments, for (size_t j = 0; j < rows / sizeof sum; j++) { sum += ((const double *)start)[j]; KEEP(sum); })

/* Down the columns of a matrix of `rows` rows, a line at a time. */
BENCHMARK columns(long n) {
    for (long i = 0; i < n; i++) for (size_t column = 0; column < working_bytes / rows; column += line) {
        const char *p = memory + column;
        for (size_t row = 0; row < rows; row += 4) { FOUR({ double x = *(const double *)p; KEEP(x); p += pitch; }) }
    }
}

static double column_time(size_t bytes, size_t row_count) {
    size_t page = sysconf(_SC_PAGESIZE);
    rows = row_count, working_bytes = (bytes / rows + line - 1) / line * line * rows;
    pitch = (working_bytes / rows + page - 1) / page * page + 5 * line;
    return rows * pitch <= memory_bytes ? best_time(columns, working_bytes / line, 0.05) : NAN;
}

/* Down the same columns an element at a time, as a program does, in five instructions for each. */
#define WALK(name, action) \
    BENCHMARK name(long n) { \
        for (long i = 0; i < n; i++) for (size_t column = 0; column < working_bytes; column += sizeof(double)) { \
            double x = 0; \
            for (char *p = memory + column, *end = p + rows * pitch; p < end; p += pitch) { action; __asm__ volatile("nop"); } \
        } \
    }
WALK(load_walk, x = *(double *)p; KEEP(x))
WALK(store_walk, *(volatile double *)p = x)

static double walk_time(void (*run)(long), size_t row_count, size_t row_pitch, size_t width) {
    rows = row_count, pitch = row_pitch, working_bytes = width;
    return best_time(run, rows * (width / sizeof(double)), 0.02);
}

/* Rows a page apart fall in one set of the first cache; rows of an odd length miss one after another. */
static void measure_walks(size_t beyond) {
    size_t page = sysconf(_SC_PAGESIZE), odd = beyond / 512 + page + 5 * line + sizeof(double);
    for (size_t count = 64; count <= 2048; count *= 2) report("crowded", count, walk_time(load_walk, count, page, 1024));
    report("crowded_store", 64, walk_time(store_walk, 64, page, 1024));
    report("walk", 5, walk_time(load_walk, 512, odd, beyond / 512));
}

static void **cursor;
BENCHMARK chase(long n) {
    void **p = cursor;
    for (long i = 0; i < n; i++) { SIXTEEN(p = *p;) }
    cursor = p;
}

/* One random cycle through the lines of each block in turn; blocks keep the pages within reach of the TLB. */
static double chase_time(size_t bytes) {
    size_t count = bytes / line, block = count < 16384 ? count : 16384;
    size_t *order = malloc(count * sizeof *order);
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        size_t other = i - next_random(&state) % (i % block + 1);
        order[i] = other == i ? i : order[other], order[other] = i;
    }
    for (size_t i = 0; i < count; i++) *(void **)(memory + order[i] * line) = memory + order[(i + 1) % count] * line;
    cursor = (void **)(memory + order[0] * line);
    free(order);
    chase(count / 16 < 65536 ? count / 16 : 65536);
    return best_time(chase, 16, 0.03);
}

static double stream_time(void (*run)(long), size_t bytes, double budget) {
    working_bytes = bytes / 1024 * 1024;
    run(1);
    return best_time(run, working_bytes / line, budget);
}

static void measure_level(size_t bytes) {
    report("one_stream", bytes, stream_time(one_stream, bytes, 0.1));
    report("many_streams", bytes, stream_time(many_streams, bytes, 0.1));
    report("half_written", bytes, stream_time(half_written, bytes, 0.1));
    report("all_written", bytes, stream_time(all_written, bytes, 0.05));
    report("columns", bytes, column_time(bytes, bytes / line < 1024 ? bytes / line : 1024));
    report("chase", bytes, chase_time(bytes));
    memset(memory, 0, bytes);
}

static void measure_overlap(size_t bytes) {
    for (rows = 1; rows <= 16; rows *= 2) {
        report("work_alone", rows, stream_time(streams_with_work, 8192, 0.02));
        report("work_with_memory", rows, stream_time(streams_with_work, bytes, 0.05));
    }
}

static void measure_rereads(const char *alone, const char *with_memory, void (*run)(long), size_t bytes) {
    for (rows = 0; rows <= 4; rows += rows ? rows : 1) {
        report(alone, rows, stream_time(run, 8192, 0.01));
        report(with_memory, rows, stream_time(run, bytes, 0.01));
    }
}

/* Threads */

#define ON_ALL_THREADS(action) { \
        _Pragma("omp parallel") { \
            size_t share = working_bytes / omp_get_num_threads() / 4096 * 4096; \
            STREAMS(memory + omp_get_thread_num() * share, share, action) \
        } \
    }
BENCHMARK all_streams(long n) ON_ALL_THREADS(READ_ALL)
BENCHMARK all_half_written(long n) ON_ALL_THREADS(WRITE_HALF)

/* As in a program, the threads are handed a length and an array. */
BENCHMARK forks(long n) {
    for (long i = 0; i < n; i++) {
        long length = 256 + (i & 1);
        char *array = memory + (i & 1);
#pragma omp parallel for
        for (long j = 0; j < length; j++) __asm__ volatile("" : : "r"(array));
    }
}

BENCHMARK ping_pong(long n) {
    static volatile long turn __attribute__((aligned(128)));
    turn = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_num_threads() == 2) for (long mine = omp_get_thread_num(); mine < 2 * n; mine += 2) {
        while (turn != mine) {}
        turn = mine + 1;
    } else {
        cycle(n);
    }
}

#define FRESH_BYTES (16 << 20)
BENCHMARK page_faults(long n) {
    for (long i = 0; i < n; i++) {
        char *fresh = mmap(0, FRESH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (size_t at = 0; fresh != MAP_FAILED && at < FRESH_BYTES; at += sysconf(_SC_PAGESIZE)) fresh[at] = 1;
        munmap(fresh, FRESH_BYTES);
    }
}

static void measure_all(int threads, char **caches, size_t beyond) {
    size_t page = sysconf(_SC_PAGESIZE);
    size_t inner_cache = 0, last_cache = 0;
    for (char **level = caches; *level; level++) inner_cache = last_cache, last_cache = atol(*level);
    omp_set_num_threads(threads);
    report("all_streams", threads, stream_time(all_streams, beyond, 0.3));
    report("all_half_written", threads, stream_time(all_half_written, beyond, 0.3));
    report("all_in_cache", threads, stream_time(all_streams, fmin(threads * 4.0 * fmax(inner_cache, page), last_cache / 2), 0.1));
    report("fork", threads, best_time(forks, 1, 0.1));
    if (threads > 1) report("core_to_core", 0, best_time(ping_pong, 2, 0.05));
    omp_set_num_threads(1);
    report("fork", 1, best_time(forks, 1, 0.03));
    report("page_fault", page, best_time(page_faults, FRESH_BYTES / page, 0.1));

    measure_core();
    memset(memory, 0, 1 << 20);
    size_t above = 0;
    for (char **level = caches; *level; level++) {
        size_t size = atol(*level);
        measure_level(above ? fmin(sqrt((double)above * size), 4.0 * above) : size / 2);
        for (double bytes = size / 8; above && bytes <= 3.0 * size && bytes < beyond; bytes *= 1.26)
            if (bytes >= 3.0 * above) report("capacity", bytes, stream_time(many_streams, bytes, 0.04));
        above = size;
    }
    measure_level(beyond);
    measure_overlap(beyond);
    measure_walks(beyond);
    rows = 256 * line;
    report("segments", 256, stream_time(segments, beyond / 8 * 5, 0.01));
    report("summed_segments", 256, stream_time(summed_segments, beyond / 8 * 5, 0.01));
    measure_rereads("rereads_alone:0", "rereads:0", vector_rereads, beyond);
    if (sizeof(wide) > sizeof(vector)) measure_rereads("rereads_alone:1", "rereads:1", wide_rereads, beyond);
    for (size_t pages = 256; pages <= 16384; pages += pages / 2) report("pages", pages / 4 * 4, column_time(16384 * line * 2, pages / 4 * 4));
}

int main(int argc, char **argv) {
    results = fopen(argv[1], "w");
    line = atol(argv[2]);
    size_t last_cache = atol(argv[argc - 1]), beyond = 6 * last_cache, page = sysconf(_SC_PAGESIZE);
    beyond = beyond < (128u << 20) ? 128u << 20 : beyond > (768u << 20) ? 768u << 20 : beyond;
    memory_bytes = beyond + (16 << 20);
    if (!results || posix_memalign((void **)&memory, page, memory_bytes)) return 1;
#pragma omp parallel for
    for (size_t at = 0; at < memory_bytes; at += page) memset(memory + at, 0, page);

    for (int pass = 0, threads = omp_get_max_threads(); pass < PASSES; pass++) result_count = 0, measure_all(threads, argv + 3, beyond);
    return 0;
}
