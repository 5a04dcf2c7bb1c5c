/* The built-in names of OpenCL C, in terms of C. The front end loops over the groups and their items. */
#define __kernel __attribute__((tremula_kernel))
#define kernel __kernel
#define __global
#define global
#define __local
#define local
#define __private
#define __constant const
#define constant const
#define __read_only
#define __write_only
#define uchar unsigned char
#define ushort unsigned short
#define uint unsigned int
#define ulong unsigned long
#define barrier(flags) ((void)0)
#define mem_fence(flags) ((void)0)
#define mad(a, b, c) ((a) * (b) + (c))
#define mul24(a, b) ((a) * (b))
#define mad24(a, b, c) ((a) * (b) + (c))
#define native_divide(a, b) ((a) / (b))
#define native_sqrt sqrt
#define native_exp exp
#define native_log log
#define native_sin sin
#define native_cos cos
#define __along(name, axis) ((axis) == 0 ? name##_x : (axis) == 1 ? name##_y : name##_z)
#define get_group_id(axis) __along(__group, axis)
#define get_local_id(axis) __along(__item, axis)
#define get_num_groups(axis) __along(__groups, axis)
#define get_local_size(axis) __along(__items, axis)
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))
long __group_x, __group_y, __group_z, __item_x, __item_y, __item_z;
long __groups_x, __groups_y, __groups_z, __items_x, __items_y, __items_z;
typedef float float2 __attribute__((vector_size(8)));
typedef float float4 __attribute__((vector_size(16)));
typedef double double2 __attribute__((vector_size(16)));
typedef double double4 __attribute__((vector_size(32)));
typedef int int2 __attribute__((vector_size(8)));
typedef int int4 __attribute__((vector_size(16)));
