/* Stands in for a missing <omp.h>, so that a program can be modelled without an OpenMP runtime. */
#pragma once
typedef struct { void *state; } omp_lock_t, omp_nest_lock_t;
int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void), omp_get_num_procs(void);
int omp_get_num_devices(void), omp_is_initial_device(void), omp_in_parallel(void);
void omp_set_num_threads(int), omp_set_dynamic(int);
void omp_init_lock(omp_lock_t *), omp_set_lock(omp_lock_t *), omp_unset_lock(omp_lock_t *), omp_destroy_lock(omp_lock_t *);
double omp_get_wtime(void), omp_get_wtick(void);
