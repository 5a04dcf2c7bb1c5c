/* Linked into a program under verification: times its regions, or records their results.
   TREMULA_TIMES names the file for times, "region seconds" a line, with region 0 closing each sample.
   TREMULA_TOTAL does the same, but leaves a device's timers out.
   TREMULA_VALUES names the file for results: a line "region count step kind name", then that many doubles.
   A name that starts with < holds the values before its region. */
#define _GNU_SOURCE
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#define MOST_REGIONS 65536
#define MOST_BLOCKS (1 << 20)
#define MOST_VALUES_OF_ARRAY (1 << 21)
#define MOST_VALUES (1 << 27)

static FILE *times, *values;
static double started[MOST_REGIONS], spent[MOST_REGIONS];
static long runs[MOST_REGIONS];
static int open_regions, highest_region, is_driven, times_regions = 1, times_device;
static _Thread_local int is_main_thread;

/* A program with kernels has these. */
__attribute__((weak)) void device_describe(char *line, size_t length);
__attribute__((weak)) void offload_peek(const char *start, long bytes, char *copied, int width);
static double on_device[MOST_REGIONS], transferring, paused;
static int has_used_device;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec - paused;
}

/* The clock stands still while a device starts, and while data that the program takes to be there is copied. */
void __tremula_pause(int is_paused) {
    static double since;
    if (is_paused) since = now();
    else paused += now() - since;
}

int __tremula_is_checking(void) { return values != NULL; }
int __tremula_is_timing(void) { return times_device && times_regions; }

void __tremula_device_time(int region, int is_transfer, double seconds) {
    char description[512];
    if (!has_used_device) device_describe(description, sizeof description), fprintf(times, "device %s\n", description);
    has_used_device = 1;
    if (is_transfer) transferring += seconds;
    else if (region > 0 && region < MOST_REGIONS) on_device[region] += seconds;
}

static void clear_timers(void) {
    memset(spent, 0, (highest_region + 1) * sizeof *spent), memset(on_device, 0, (highest_region + 1) * sizeof *on_device);
    transferring = 0;
}

/* Region 0 is all that is modelled. Of the others, only one that no other encloses is timed. */
int __tremula_begin(int region) {
    if (!times_regions || omp_get_level() > 0 || region >= MOST_REGIONS) return -1;
    if (region > 0 && open_regions++ > 0) return -2;
    if (region > highest_region) highest_region = region;
    started[region] = now();
    return region;
}

void __tremula_end(const int *ticket) {
    if (*ticket >= 0) spent[*ticket] += now() - started[*ticket];
    if (*ticket > 0 || *ticket == -2) open_regions--;
}

static void write_sample(double calls) {
    if (has_used_device) fprintf(times, "transfers %.9e\n", transferring / calls);
    for (int region = highest_region; region >= 0; region--)
        fprintf(times, "%d %.9e\n", region, (on_device[region] > 0 ? on_device[region] : spent[region]) / calls);
    clear_timers();
}

static void finish(void) {
    if (times && !is_driven) {
        if (spent[0] == 0) spent[0] = now() - started[0];
        write_sample(1);
    }
    if (times) fclose(times);
    if (values) fclose(values);
}

__attribute__((constructor(101))) static void start(void) {
    is_main_thread = 1;
    if (getenv("TREMULA_TIMES")) times = fopen(getenv("TREMULA_TIMES"), "w"), times_device = 1;
    if (getenv("TREMULA_TOTAL")) times = fopen(getenv("TREMULA_TOTAL"), "w");
    if (getenv("TREMULA_VALUES")) values = fopen(getenv("TREMULA_VALUES"), "w");
    atexit(finish);
    /* The threads start now, so that the first region does not pay for them. */
#pragma omp parallel
    __asm__ volatile("");
    started[0] = now();
}

/* While results are recorded, the extent of each array is remembered, and new memory is zero. */

static struct block { char *start; size_t bytes; } blocks[MOST_BLOCKS];
static long block_count;

void __tremula_track(const volatile void *start, size_t bytes) {
    if (!values || !start || !is_main_thread || omp_get_level() > 0 || block_count == MOST_BLOCKS) return;
    blocks[block_count++] = (struct block){(char *)start, bytes};
}

static struct block *block_of(const char *address) {
    static long last;
    if (last + 1 < block_count && address == blocks[last + 1].start && blocks[last + 1].bytes) return &blocks[++last];
    for (last = block_count - 1; last >= 0; last--)
        if (address >= blocks[last].start && address < blocks[last].start + blocks[last].bytes) return &blocks[last];
    return NULL;
}

static void *tracked(void *start, size_t bytes) {
    if (values && start) memset(start, 0, bytes);
    __tremula_track(start, bytes);
    return start;
}

static void forget(void *start) {
    if (!values || !start || !is_main_thread || omp_get_level() > 0) return;
    struct block *block = block_of(start);
    if (block) block->bytes = 0;
    while (block_count && !blocks[block_count - 1].bytes) block_count--;
}

void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t), *__real_aligned_alloc(size_t, size_t);
void __real_free(void *);
int __real_posix_memalign(void **, size_t, size_t);
void *__wrap_malloc(size_t bytes) { return tracked(__real_malloc(bytes), bytes); }
void *__wrap_calloc(size_t count, size_t size) { return tracked(__real_calloc(count, size), count * size); }
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) { return tracked(__real_aligned_alloc(alignment, bytes), bytes); }
void __wrap_free(void *start) { forget(start), __real_free(start); }

/* C++'s new and delete, of one object and of an array. */
void *__wrap__Znwm(size_t bytes) {
    void *start = __wrap_malloc(bytes ? bytes : 1);
    if (!start) fputs("not enough memory\n", stderr), exit(1);
    return start;
}
void *__wrap__Znam(size_t bytes) { return __wrap__Znwm(bytes); }
void __wrap__ZdlPv(void *start) { __wrap_free(start); }
void __wrap__ZdaPv(void *start) { __wrap_free(start); }
void __wrap__ZdlPvm(void *start, size_t bytes) { __wrap_free(start); }
void __wrap__ZdaPvm(void *start, size_t bytes) { __wrap_free(start); }

void *__wrap_realloc(void *old, size_t bytes) {
    forget(old);
    void *start = __real_realloc(old, bytes);
    __tremula_track(start, bytes);
    return start;
}

int __wrap_posix_memalign(void **start, size_t alignment, size_t bytes) {
    int status = __real_posix_memalign(start, alignment, bytes);
    if (status == 0) tracked(*start, bytes);
    return status;
}

/* While results are recorded, a team's first thread starts last. On a busy machine it could otherwise finish before
   the others begin, and so keep the order of trips that depend on each other. */
#define MOST_STAGGERED 256
struct team { void (*work)(void *); void *data; int started; };

static void staggered(void *argument) {
    struct team *team = argument;
    if (omp_get_thread_num() > 0) __atomic_add_fetch(&team->started, 1, __ATOMIC_RELAXED);
    else while (__atomic_load_n(&team->started, __ATOMIC_RELAXED) < omp_get_num_threads() - 1) sched_yield();
    team->work(team->data);
}

void __real_GOMP_parallel(void (*)(void *), void *, unsigned, unsigned);
void __wrap_GOMP_parallel(void (*work)(void *), void *data, unsigned threads, unsigned flags) {
    static int teams;
    if (!values || !is_main_thread || teams == MOST_STAGGERED) return __real_GOMP_parallel(work, data, threads, flags);
    teams++;
    __real_GOMP_parallel(staggered, &(struct team){work, data, 0}, threads, flags);
}

/* A profile's counters, written to the file that TREMULA_COUNTS names, one a line. Its build defines how many. */
#ifdef COUNTERS
long __tremula_counts[COUNTERS + 1];
void __tremula_count(int number) { __tremula_counts[number]++; }

__attribute__((destructor)) static void print_counts(void) {
    FILE *file = fopen(getenv("TREMULA_COUNTS"), "w");
    for (long i = 0; file && i < COUNTERS; i++) fprintf(file, "%ld\n", __tremula_counts[i]);
    if (file) fclose(file);
}
#endif

/* Seeds count from the first one given, so that a program seeded by the clock repeats. A profile keeps them. */
static long repeatable(long seed) {
    static long first;
    static int is_seeded;
    if (!times && !values) return seed;
    if (!is_seeded) first = seed, is_seeded = 1;
    return seed - first + 1;
}

void __real_srand(unsigned), __real_srandom(unsigned), __real_srand48(long);
void __wrap_srand(unsigned seed) { __real_srand(repeatable(seed)); }
void __wrap_srandom(unsigned seed) { __real_srandom(repeatable(seed)); }
void __wrap_srand48(long seed) { __real_srand48(repeatable(seed)); }

/* A kind is the size of a number in bytes, negated for an integer. */
static double number_at(const char *address, int kind) {
    switch (kind) {
    case 4: return *(const float *)address;
    case 8: return *(const double *)address;
    case 16: return *(const long double *)address;
    case -1: return *(const int8_t *)address;
    case -2: return *(const int16_t *)address;
    case -4: return *(const int32_t *)address;
    default: return *(const int64_t *)address;
    }
}

static void set_number(char *address, int kind, double value) {
    switch (kind) {
    case 4: *(float *)address = value; break;
    case 8: *(double *)address = value; break;
    case 16: *(long double *)address = value; break;
    case -1: *(int8_t *)address = (int64_t)value; break;
    case -2: *(int16_t *)address = (int64_t)value; break;
    case -4: *(int32_t *)address = (int64_t)value; break;
    default: *(int64_t *)address = value;
    }
}

static int is_before;

/* Whether this run of a region is recorded, before and after: its first, fourth, sixteenth and so on. */
int __tremula_records(int region, int is_after) {
    if (!values || omp_get_level() > 0 || region >= MOST_REGIONS) return 0;
    is_before = !is_after;
    long run = runs[region] += is_before;
    return (run & (run - 1)) == 0 && (run & 0x5555555555555555);
}

/* Records the numbers `stride` bytes apart in the `bytes` from `start`; with 0 bytes, as far as its array goes.
   At a depth above 0, `start` holds pointers to such arrays. */
void __tremula_record(int region, const char *name, const volatile void *start, size_t bytes, size_t stride, int kind, int depth) {
    static long recorded;
    const char *first = (const char *)start;
    const struct block *block = bytes ? NULL : block_of(first);
    if (block) bytes = block->start + block->bytes - first;
    size_t size = depth ? sizeof(void *) : (size_t)abs(kind), count = bytes < size ? 0 : (bytes - size) / (depth ? size : stride) + 1;
    for (size_t row = 0; depth && row < count; row += count / 64 + 1) __tremula_record(region, name, ((void *const *)first)[row], 0, stride, kind, depth - 1);
    if (depth || count == 0 || recorded > MOST_VALUES) return;
    size_t step = (count - 1) / MOST_VALUES_OF_ARRAY * 2 + 1;
    fprintf(values, "%d %zu %zu %d %s%s\n", region, (count - 1) / step + 1, step, kind, region > 0 && is_before ? "<" : "", name);
    /* After a region, the newest values may be on the device, unless the name asks for the host's. */
    char *newest = offload_peek && region > 0 && !strstr(name, "host copy") ? memcpy(__real_malloc(bytes), first, bytes) : NULL;
    if (newest) offload_peek(first, bytes, newest, size);
    for (size_t i = 0; i < count; i += step, recorded++) fwrite(&(double){number_at((newest ? newest : first) + i * stride, kind)}, sizeof(double), 1, values);
    __real_free(newest);
}

/* The data that has been on a device, and whether any of it was ever copied there or back. */
static struct piece { const char *start, *end; int is_copied; } pieces[4096];
static size_t piece_count;

void __tremula_note_data(const char *start, long bytes, int is_copied) {
    size_t i = 0;
    while (i < piece_count && (pieces[i].start != start || pieces[i].end != start + bytes)) i++;
    if (i == sizeof pieces / sizeof *pieces) return;
    pieces[i] = (struct piece){start, start + bytes, pieces[i].is_copied || is_copied};
    piece_count += i == piece_count;
}

/* If this array was only created on a device, records that it is not compared, with kind 0. */
int __tremula_skips_scratch(const volatile void *array, size_t bytes) {
    int is_created = 0, is_copied = piece_count == sizeof pieces / sizeof *pieces;
    for (const struct piece *piece = pieces; piece < pieces + piece_count; piece++)
        if (piece->start < (const char *)array + bytes && piece->end > (const char *)array) is_created = 1, is_copied |= piece->is_copied;
    if (is_created && !is_copied) fputs("0 0 1 0 scratch\n", values);
    return is_created && !is_copied;
}

/* What Fortran calls, with its arguments by reference and the length of a string last. */

static int tickets[MOST_REGIONS], is_recorded;
void tremula_prepare_(const int *region) {
    if (omp_get_level() == 0) is_recorded = __tremula_records(*region, 0);
}

void tremula_open_(const int *region) {
    if (omp_get_level() == 0 && *region < MOST_REGIONS) tickets[*region] = __tremula_begin(*region);
}

void tremula_close_(const int *region) {
    if (omp_get_level() > 0 || *region >= MOST_REGIONS) return;
    __tremula_end(&tickets[*region]);
    is_recorded = __tremula_records(*region, 1);
}

void tremula_record_(const int *region, const void *start, const long *count, const int *kind, const char *name, size_t length) {
    if (!is_recorded || omp_get_level() > 0 || *count <= 0) return;
    char text[80];
    snprintf(text, sizeof text, "%.*s", (int)length, name);
    __tremula_record(*region, text, start, *count * abs(*kind), abs(*kind), *kind, 0);
}

/* The driver of a bare function */

void *__tremula_allocate(size_t before, size_t bytes) {
    static size_t arrays;
    /* Each array starts at its own place in a page, on a cache line, as separate allocations tend to. */
    size_t offset = (before + 4095) / 4096 * 4096 + arrays++ * 832 % 4096;
    char *start;
    if (__real_posix_memalign((void **)&start, 4096, offset + bytes + 64)) fputs("not enough memory for the arrays\n", stderr), exit(1);
    memset(start, 0, offset + bytes + 64);
    return start + offset;
}

static uint64_t mixed(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u, x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

/* Reals lie in [0.5, 1.5), with `row` more on the diagonal of rows that long. Integers are small, or with a
   `range` a shuffle of the subscripts below it. */
void __tremula_fill(volatile void *start, size_t bytes, size_t stride, int kind, size_t row, size_t range, uint64_t seed) {
    char *first = (char *)start;
    size_t count = bytes < (size_t)abs(kind) ? 0 : (bytes - abs(kind)) / stride + 1;
#pragma omp parallel for if (count > 4096)
    for (size_t i = 0; i < count; i++) {
        uint64_t random = mixed(i + (seed << 40) + 1);
        double real = 0.5 + (random >> 11) * 0x1p-53 + (row && i % (row + 1) == 0 ? 2 * row : 0);
        set_number(first + i * stride, kind, range ? i % range : kind < 0 ? 1 + random % 4 : real);
    }
    for (size_t i = count; range && i > 1; i--) {
        char *a = first + (i - 1) * stride, *b = first + mixed(i + (seed << 40)) % i * stride;
        double kept = number_at(a, kind);
        set_number(a, kind, number_at(b, kind)), set_number(b, kind, kept);
    }
}

static void empty_caches(size_t bytes) {
    static char *other_data;
    if (!other_data) other_data = __tremula_allocate(0, bytes);
#pragma omp parallel for
    for (size_t i = 0; i < bytes; i += 64) (void)*(volatile char *)(other_data + i);
}

/* Times `call` until `budget` seconds are spent, from fresh values each time. With `cold_bytes`, that much other
   data passes through the caches before each call. */
void __tremula_drive(void (*fill)(void), void (*call)(void), void (*record)(void), double budget, size_t cold_bytes) {
    is_driven = 1;
    fill();
    if (values) return call(), record();
#if defined(__x86_64__)
    /* Repeated calls can drive values towards zero, where arithmetic is slower than in any real run. */
#pragma omp parallel
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
    /* A device builds its kernels in the first call. */
    if (device_describe) call(), clear_timers();
    double first = now();
    call();
    double once = now() - first;
    long calls = cold_bytes || once > 2e-4 ? 1 : 2e-4 / (once + 1e-8) + 1;
    if (once > budget && !cold_bytes) return spent[0] = once, write_sample(1);
    for (int samples = 0; samples < 2 || (samples < 400 && now() - first < budget); samples++) {
        if (samples % 4 == 0 || once > 0.02) fill();
        if (cold_bytes) empty_caches(cold_bytes);
        else if (samples % 4 == 0 && once <= 0.02) call();
        /* A short call is timed once with the timers of its regions and once without. */
        clear_timers();
        for (int pass = 0; pass < (calls > 1 ? 2 : 1); pass++) {
            times_regions = pass == 0;
            double before = now();
            for (long i = 0; i < calls; i++) call();
            spent[0] = now() - before;
        }
        times_regions = 1;
        write_sample(calls);
    }
}
