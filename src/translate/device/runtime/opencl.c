/* Runs kernels on the first OpenCL GPU, or else on the first device of any kind. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "offload.h"

__asm__(".section .rodata\nkernel_source: .incbin \"kernels.cl\"\n.byte 0\n.previous");
extern const char kernel_source[], *const offload_kernel_names[];

#define MOST_KERNELS 65536
#define CHECK(call) check(call, #call)

static cl_device_id device;
static cl_context context;
static cl_command_queue queues[DEVICE_QUEUES];
static cl_kernel kernels[MOST_KERNELS];

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) offload_fail("OpenCL error %d in %s", status, what);
}

static void find_device(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint attempt = 0; attempt < 2 * LESSER(count, 16); attempt++)
        if (clGetDeviceIDs(platforms[attempt % count], attempt < count ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS) return;
    offload_fail("there is no OpenCL device; install a driver, or PoCL to run on the CPU");
}

/* A CPU runs the threads of a block in order, which hides trips that depend on each other. */
static const char BACKWARDS[] = "#define get_global_id(axis) (get_global_size(axis) - 1 - get_global_id(axis))\n"
                                "#define get_local_id(axis) (get_local_size(axis) - 1 - get_local_id(axis))\n"
                                "#define get_group_id(axis) (get_num_groups(axis) - 1 - get_group_id(axis))\n";

void device_start(int is_checking) {
    cl_int status;
    const char *sources[] = {is_checking ? BACKWARDS : "\n", kernel_source};
    find_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status), check(status, "clCreateContext");
    cl_program program = clCreateProgramWithSource(context, 2, sources, NULL, &status);
    if (clBuildProgram(program, 1, &device, "-w", NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 20];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        offload_fail("the kernels do not build:\n%s", log);
    }
    for (int i = 0; offload_kernel_names[i]; i++) kernels[i] = clCreateKernel(program, offload_kernel_names[i], &status), check(status, "clCreateKernel");
}

static cl_command_queue queue_at(int number) {
    cl_int status = CL_SUCCESS;
    if (!queues[number]) queues[number] = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    return check(status, "clCreateCommandQueue"), queues[number];
}

void *device_allocate(size_t bytes) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (status != CL_SUCCESS) offload_fail("the device has no room for %zu bytes", bytes);
    return buffer;
}

void device_free(void *buffer) { CHECK(clReleaseMemObject(buffer)); }

void device_wait(int queue) {
    if (queues[queue]) CHECK(clFinish(queues[queue]));
}

static double duration(cl_event event) {
    cl_ulong start, end;
    if (!event) return 0;
    CHECK(clWaitForEvents(1, &event));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    clReleaseEvent(event);
    return 1e-9 * (end - start);
}

double device_copy(int queue, device_pointer pointer, void *host, size_t bytes, int to_device, int is_timed) {
    cl_event event = NULL, *timer = is_timed ? &event : NULL;
    if (to_device) CHECK(clEnqueueWriteBuffer(queue_at(queue), pointer.buffer, CL_FALSE, pointer.offset, bytes, host, 0, NULL, timer));
    else CHECK(clEnqueueReadBuffer(queue_at(queue), pointer.buffer, CL_FALSE, pointer.offset, bytes, host, 0, NULL, timer));
    return duration(event);
}

double device_launch(int queue, int number, long blocks, long threads, int count, const offload_argument *arguments,
                     const device_pointer *pointers, int is_timed) {
    cl_kernel kernel = kernels[number];
    cl_event event = NULL;
    for (int i = 0, position = 0; i < count; i++) {
        if (arguments[i].kind == OFFLOAD_VALUE) CHECK(clSetKernelArg(kernel, position++, arguments[i].bytes, arguments[i].host));
        else CHECK(clSetKernelArg(kernel, position++, sizeof(cl_mem), &pointers[i].buffer));
        if (arguments[i].kind == OFFLOAD_ARRAY) CHECK(clSetKernelArg(kernel, position++, sizeof(cl_long), &pointers[i].offset));
    }
    size_t local;
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof local, &local, NULL));
    local = LESSER(LESSER(local, 1024), (size_t)threads);
    size_t global = local * blocks;
    CHECK(clEnqueueNDRangeKernel(queue_at(queue), kernel, 1, NULL, &global, &local, 0, NULL, is_timed ? &event : NULL));
    CHECK(clFlush(queue_at(queue)));
    return duration(event);
}

void device_describe(char *line, size_t length) {
    cl_uint cores, megahertz, vendor;
    cl_ulong memory, cache;
    char name[256];
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof cores, &cores, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_CLOCK_FREQUENCY, sizeof megahertz, &megahertz, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, sizeof cache, &cache, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    const cl_uint amd_gpus = 0x1002;
    snprintf(line, length, "%u %ue6 %lu %lu %d %s", cores, megahertz, memory, cache, vendor == amd_gpus ? 64 : 32, name);
}
