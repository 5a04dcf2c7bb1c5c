/* Keeps the table of data on the device, as OpenACC and OpenMP define it. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "offload.h"

/* A build that measures the program defines these; otherwise they are null. */
#define OBSERVER __attribute__((weak))
OBSERVER void __tremula_device_time(int timer, int is_transfer, double seconds);
OBSERVER void __tremula_pause(int is_paused);
OBSERVER void __tremula_note_data(const char *start, long bytes, int is_copied);
OBSERVER int __tremula_is_checking(void);
OBSERVER int __tremula_is_timing(void);

typedef struct { const char *base; char *start; long bytes; long references; void *buffer; } mapping;
typedef struct { const void *base, *start; long bytes; int flags; } clause;

static mapping *table;
static clause *open_clauses;
static long mappings, clause_count;
static const char *place = "start";
static int timer, queue;

void offload_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", place), vfprintf(stderr, format, arguments), fputc('\n', stderr);
    exit(1);
}

static void *grown(void *list, long count, size_t width) {
    void *longer = count & (count - 1) ? list : realloc(list, (2 * count + 1) * width);
    if (!longer) offload_fail("out of memory");
    return longer;
}

static void pause_clock(int is_paused) {
    if (__tremula_pause) __tremula_pause(is_paused);
}

static int is_checking(void) { return __tremula_is_checking && __tremula_is_checking(); }
static int is_timing(void) { return __tremula_is_timing && __tremula_is_timing(); }

static int queue_number(long name) { return name == OFFLOAD_SYNCHRONOUS ? 0 : 1 + (unsigned long)(name + 1) % (DEVICE_QUEUES - 1); }

void offload_at(const char *own_place, int own_timer, long name) {
    static int is_started;
    place = own_place, timer = own_timer, queue = queue_number(name);
    if (!is_started) pause_clock(1), device_start(is_checking()), atexit(offload_wait_all), pause_clock(0);
    is_started = 1;
}

void offload_wait(long name) { device_wait(queue_number(name)); }

void offload_wait_all(void) {
    for (int number = 0; number < DEVICE_QUEUES; number++) device_wait(number);
}

static mapping *holding(const void *address) {
    for (long i = 0; i < mappings; i++)
        if ((const char *)address >= table[i].start && (const char *)address < table[i].start + table[i].bytes) return &table[i];
    return NULL;
}

static mapping *of_array(const void *base) {
    for (long i = mappings - 1; i >= 0; i--)
        if (table[i].base == base) return &table[i];
    return holding(base);
}

int offload_is_present(const void *base) { return of_array(base) != NULL; }

long offload_present_bytes(const void *base) {
    const mapping *found = of_array(base);
    return found ? found->start + found->bytes - (const char *)base : 0;
}

static void copy(const mapping *found, const void *start, long bytes, int to_device, int flags) {
    device_pointer device = {found->buffer, (const char *)start - found->start};
    if (device.offset + bytes > found->bytes) offload_fail("this section is only partly on the device");
    if (is_checking()) __tremula_note_data(start, bytes, 1);
    int is_timed = is_timing() && !(flags & OFFLOAD_PRESENT);
    double seconds = device_copy(queue, device, (void *)start, bytes, to_device, is_timed);
    if (is_timed) __tremula_device_time(timer, 1, seconds);
    if (queue == 0 || flags & OFFLOAD_PRESENT) device_wait(queue);
}

/* While results are checked, new memory holds NaN, so that reading it before it is set shows. */
static void spoil(void *buffer, long bytes) {
    char *filler = memset(malloc(bytes), 0xff, bytes);
    device_copy(0, (device_pointer){buffer, 0}, filler, bytes, 1, 0), device_wait(0);
    free(filler);
}

void offload_enter(const void *base, const void *start, long bytes, int flags) {
    if (bytes <= 0) return;
    mapping *found = holding(start);
    int is_new = !found;
    if (flags & OFFLOAD_PRESENT) pause_clock(1);
    if (is_new) {
        table = grown(table, mappings, sizeof *table);
        found = &table[mappings++];
        *found = (mapping){base, (char *)start, bytes, 0, device_allocate(bytes)};
        if (is_checking()) spoil(found->buffer, bytes), __tremula_note_data(start, bytes, 0);
    }
    found->references++;
    if (flags & (OFFLOAD_TO | OFFLOAD_PRESENT) && (is_new || flags & OFFLOAD_ALWAYS)) copy(found, start, bytes, 1, flags);
    if (flags & OFFLOAD_PRESENT) pause_clock(0);
}

void offload_exit(const void *base, const void *start, long bytes, int flags) {
    mapping *found = bytes > 0 ? holding(start) : NULL;
    if (!found) return;
    found->references = flags & OFFLOAD_FINALIZE ? 0 : found->references - 1;
    if (flags & OFFLOAD_PRESENT) pause_clock(1);
    if (flags & OFFLOAD_FROM && (found->references == 0 || flags & OFFLOAD_ALWAYS)) copy(found, start, bytes, 0, flags);
    if (found->references == 0) device_free(found->buffer), *found = table[--mappings];
    if (flags & OFFLOAD_PRESENT) pause_clock(0);
}

void offload_update(const void *base, const void *start, long bytes, int flags) {
    const mapping *found = bytes > 0 ? holding(start) : NULL;
    if (found) copy(found, start, bytes, flags & OFFLOAD_TO, 0);
}

static void remember(clause opened) {
    open_clauses = grown(open_clauses, clause_count, sizeof *open_clauses);
    open_clauses[clause_count++] = opened;
}

void offload_open(void) { remember((clause){NULL, NULL, -1, 0}); }

void offload_map(const void *base, const void *start, long bytes, int flags) {
    /* Clauses of one directive that name the same data, as `copyin(a) copyout(a)` do, act as one. */
    for (clause *earlier = &open_clauses[clause_count - 1]; bytes > 0 && earlier->bytes >= 0; earlier--) {
        if (earlier->start != start || earlier->bytes != bytes) continue;
        const mapping *found = holding(start);
        if (flags & ~earlier->flags & OFFLOAD_TO && (found->references == 1 || flags & OFFLOAD_ALWAYS)) copy(found, start, bytes, 1, flags);
        earlier->flags |= flags & ~OFFLOAD_PRESENT;
        return;
    }
    offload_enter(base, start, bytes, flags);
    if (bytes > 0) remember((clause){base, start, bytes, flags});
}

void offload_close(void) {
    for (clause *last; (last = &open_clauses[--clause_count])->bytes >= 0;) offload_exit(last->base, last->start, last->bytes, last->flags);
}

void offload_launch(int kernel, long blocks, long threads, int count, const offload_argument *arguments) {
    device_pointer pointers[count + 1];
    if (blocks <= 0) return;
    for (int i = 0; i < count; i++) {
        const offload_argument *argument = &arguments[i];
        const mapping *found = argument->kind == OFFLOAD_ARRAY ? of_array(argument->host) : NULL;
        pointers[i] = found ? (device_pointer){found->buffer, (const char *)argument->host - found->start} : (device_pointer){NULL, 0};
        if (argument->kind == OFFLOAD_ARRAY && !found && argument->host)
            offload_fail("`%s` is not on the device, and its size is not known; give it a data clause", argument->name);
        if (argument->kind != OFFLOAD_CELL) continue;
        pointers[i].buffer = device_allocate(argument->bytes);
        device_copy(queue, pointers[i], (void *)argument->host, argument->bytes, 1, 0);
    }
    double seconds = device_launch(queue, kernel, LESSER(blocks, INT32_MAX), GREATER(threads, 1), count, arguments, pointers, is_timing());
    if (is_timing()) __tremula_device_time(timer, 0, seconds);
    for (int i = 0; i < count; i++) {
        if (arguments[i].kind != OFFLOAD_CELL) continue;
        device_copy(queue, pointers[i], (void *)arguments[i].host, arguments[i].bytes, 0, 0);
        device_wait(queue), device_free(pointers[i].buffer);
    }
    if (queue == 0) device_wait(0);
}

/* Lays what the device has set of the `bytes` at `start` over `copied`, in numbers of `width` bytes. */
void offload_peek(const char *start, long bytes, char *copied, int width) {
    static const char unset[16] = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    if (mappings) offload_wait_all();
    for (const mapping *found = table; found < table + mappings; found++) {
        long first = GREATER(found->start - start, 0), end = LESSER(found->start + found->bytes - start, bytes);
        if (first >= end) continue;
        char *own = malloc(end - first);
        device_copy(0, (device_pointer){found->buffer, start + first - found->start}, own, end - first, 0, 0), device_wait(0);
        for (long at = 0; at + width <= end - first; at += width)
            if (memcmp(own + at, unset, width)) memcpy(copied + first + at, own + at, width);
        free(own);
    }
}

/* A range whose least is above its most is empty. */

static const range NO_VALUES = {0, -1};
static int either_empty(range a, range b) { return a.least > a.most || b.least > b.most; }
static range around(long a, long b, long c, long d) { return (range){LESSER(LESSER(a, b), LESSER(c, d)), GREATER(GREATER(a, b), GREATER(c, d))}; }

range range_of(long least, long most) { return (range){least, most}; }
range range_at(long value) { return (range){value, value}; }
range range_between(range a, range b) { return either_empty(a, b) ? NO_VALUES : (range){a.least, b.most}; }
range range_sum(range a, range b) { return either_empty(a, b) ? NO_VALUES : (range){a.least + b.least, a.most + b.most}; }
range range_difference(range a, range b) { return range_sum(a, (range){-b.most, -b.least}); }
range range_lesser(range a, range b) { return either_empty(a, b) ? NO_VALUES : (range){LESSER(a.least, b.least), LESSER(a.most, b.most)}; }
range range_greater(range a, range b) { return either_empty(a, b) ? NO_VALUES : (range){GREATER(a.least, b.least), GREATER(a.most, b.most)}; }
range range_union(range a, range b) { return a.least > a.most ? b : b.least > b.most ? a : around(a.least, a.most, b.least, b.most); }

range range_product(range a, range b) {
    return either_empty(a, b) ? NO_VALUES : around(a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most);
}

range range_quotient(range a, range b) {
    long low = b.least ? b.least : 1, high = b.most ? b.most : -1;
    return either_empty(a, b) ? NO_VALUES : around(a.least / low, a.least / high, a.most / low, a.most / high);
}

range range_loaded(const void *array, range subscripts, int width) {
    range found = NO_VALUES;
    for (long i = GREATER(subscripts.least, 0); i <= subscripts.most; i++) {
        long value = width == 1 ? ((const uint8_t *)array)[i] : width == 2 ? ((const uint16_t *)array)[i]
                   : width == 4 ? ((const int32_t *)array)[i] : ((const int64_t *)array)[i];
        found = range_union(found, (range){value, value});
    }
    return found;
}

void offload_map_range(const void *base, range subscripts, size_t width, int flags) {
    long first = GREATER(subscripts.least, 0);
    offload_map(base, (const char *)base + first * width, GREATER(subscripts.most + 1 - first, 1) * width, flags);
}
