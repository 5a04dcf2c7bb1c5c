/* Runs kernels on the first CUDA device. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "offload.h"

const void *offload_kernel(int number);

#define CHECK(call) check(call, #call)

static cudaStream_t streams[DEVICE_QUEUES];
static cudaEvent_t before, after;

static void check(cudaError_t status, const char *what) {
    if (status != cudaSuccess) offload_fail("%s in %s", cudaGetErrorString(status), what);
}

void device_start(int is_checking) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (count == 0) offload_fail("there is no CUDA device (%s)", cudaGetErrorString(status));
    for (int i = 0; i < DEVICE_QUEUES; i++) CHECK(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&before)), CHECK(cudaEventCreate(&after));
}

void *device_allocate(size_t bytes) {
    void *buffer;
    if (cudaMalloc(&buffer, bytes) != cudaSuccess) offload_fail("the device has no room for %zu bytes", bytes);
    return buffer;
}

void device_free(void *buffer) { CHECK(cudaDeviceSynchronize()), CHECK(cudaFree(buffer)); }

void device_wait(int queue) { CHECK(cudaStreamSynchronize(streams[queue])); }

static double since_before(int queue) {
    float milliseconds;
    CHECK(cudaEventRecord(after, streams[queue])), CHECK(cudaEventSynchronize(after));
    CHECK(cudaEventElapsedTime(&milliseconds, before, after));
    return 1e-3 * milliseconds;
}

double device_copy(int queue, device_pointer pointer, void *host, size_t bytes, int to_device, int is_timed) {
    char *address = (char *)pointer.buffer + pointer.offset;
    if (is_timed) CHECK(cudaEventRecord(before, streams[queue]));
    if (to_device) CHECK(cudaMemcpyAsync(address, host, bytes, cudaMemcpyHostToDevice, streams[queue]));
    else CHECK(cudaMemcpyAsync(host, address, bytes, cudaMemcpyDeviceToHost, streams[queue]));
    return is_timed ? since_before(queue) : 0;
}

double device_launch(int queue, int number, long blocks, long threads, int count, const offload_argument *arguments,
                     const device_pointer *pointers, int is_timed) {
    void *addresses[count + 1], *values[count + 1];
    for (int i = 0; i < count; i++) {
        addresses[i] = (char *)pointers[i].buffer + pointers[i].offset;
        values[i] = arguments[i].kind == OFFLOAD_VALUE ? (void *)arguments[i].host : &addresses[i];
    }
    struct cudaFuncAttributes kernel;
    CHECK(cudaFuncGetAttributes(&kernel, offload_kernel(number)));
    dim3 grid = {blocks, 1, 1}, block = {LESSER(threads, kernel.maxThreadsPerBlock), 1, 1};
    if (is_timed) CHECK(cudaEventRecord(before, streams[queue]));
    CHECK(cudaLaunchKernel(offload_kernel(number), grid, block, values, 0, streams[queue]));
    return is_timed ? since_before(queue) : 0;
}

void device_describe(char *line, size_t length) {
    struct cudaDeviceProp device;
    int kilohertz;
    CHECK(cudaGetDeviceProperties(&device, 0)), CHECK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
    snprintf(line, length, "%d %de3 %zu %d %d %s", device.multiProcessorCount, kilohertz, device.totalGlobalMem, device.l2CacheSize,
             device.warpSize, device.name);
}
