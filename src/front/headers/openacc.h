/* Stands in for a missing <openacc.h>: the runtime of a device that shares the host's memory. */
#pragma once
typedef enum { acc_device_none, acc_device_default, acc_device_host, acc_device_not_host, acc_device_nvidia } acc_device_t;
enum { acc_async_noval = -1, acc_async_sync = -2 };
static inline void acc_init(acc_device_t type) { (void)type; }
static inline void acc_shutdown(acc_device_t type) { (void)type; }
static inline void acc_set_device_num(int number, acc_device_t type) { (void)number, (void)type; }
static inline int acc_get_num_devices(acc_device_t type) { return type != acc_device_none; }
static inline void acc_wait(int queue) { (void)queue; }
static inline void acc_wait_all(void) {}
