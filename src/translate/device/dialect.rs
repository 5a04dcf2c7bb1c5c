//! How OpenCL C and CUDA spell the few things in which they differ from C.

/// A language for kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OpenCL C 1.2.
    OpenCl,
    /// CUDA.
    Cuda,
}

pub(super) struct Spelling {
    pub prelude: &'static str,
    pub kernel: &'static str,
    pub routine: &'static str,
    /// Qualifies what a pointer into the device's memory points at, and an array of one block.
    pub global: &'static str,
    pub shared: &'static str,
    pub thread: &'static str,
    pub threads: &'static str,
    pub block: &'static str,
    pub blocks: &'static str,
    pub lane: &'static str,
    pub lanes: &'static str,
    pub barrier: &'static str,
}

const OPENCL: Spelling = Spelling {
    prelude: "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n\
        #ifdef cl_khr_int64_base_atomics\n#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n#endif\n\
        /* An array is passed as the buffer that holds it, and the bytes from there to its first element. */\n\
        #define SHIFTED(type, array) ((__global type *)((__global char *)array + array##_offset))\n\
        #define SWAPPED_4(cell, old, new) (atomic_cmpxchg((volatile __global uint *)(cell), as_uint(old), as_uint(new)) == as_uint(old))\n\
        #define SWAPPED_8(cell, old, new) (atom_cmpxchg((volatile __global ulong *)(cell), as_ulong(old), as_ulong(new)) == as_ulong(old))\n",
    kernel: "__kernel void",
    routine: "static ",
    global: "__global ",
    shared: "__local ",
    thread: "get_global_id(0)",
    threads: "get_global_size(0)",
    block: "get_group_id(0)",
    blocks: "get_num_groups(0)",
    lane: "get_local_id(0)",
    lanes: "get_local_size(0)",
    barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
};

const CUDA: Spelling = Spelling {
    prelude: "#include <limits.h>\n#include <string.h>\n\
        template <typename Bits, typename T> __device__ bool swapped(volatile T *cell, T old, T now)\n{\n    \
        Bits expected, desired;\n    memcpy(&expected, &old, sizeof old), memcpy(&desired, &now, sizeof now);\n    \
        return atomicCAS((Bits *)cell, expected, desired) == expected;\n}\n\
        #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600\n\
        __device__ void atomicAdd(double *cell, double more)\n{\n    \
        for (double old = *cell; !swapped<unsigned long long>(cell, old, old + more);) old = *(volatile double *)cell;\n}\n#endif\n\
        #define SWAPPED_4 swapped<unsigned>\n#define SWAPPED_8 swapped<unsigned long long>\n",
    kernel: "__global__ void",
    routine: "static __device__ ",
    global: "",
    shared: "__shared__ ",
    thread: "blockIdx.x * (long)blockDim.x + threadIdx.x",
    threads: "gridDim.x * (long)blockDim.x",
    block: "blockIdx.x",
    blocks: "gridDim.x",
    lane: "threadIdx.x",
    lanes: "blockDim.x",
    barrier: "__syncthreads();",
};

/// Names that a variable cannot keep in one of the languages, or beside what is generated.
const RESERVED: &str = "kernel global local constant private generic half uint ulong ushort uchar bool true false \
    pipe read_only write_only barrier class new delete this template typename namespace using operator public protected \
    friend virtual try catch throw and or not xor auto int long short char float double signed unsigned const static \
    extern register struct union enum void if else for while do switch case default break continue return sizeof goto \
    inline restrict volatile typedef linux unix range trip cell old now span part blocks threads sqrt exp log pow fabs \
    sin cos fmin fmax floor ceil round swapped lane lanes used arguments atomic_add atomicAdd blockIdx blockDim threadIdx gridDim";
/// How the names end that are derived from those of variables.
const RESERVED_ENDINGS: [&str; 5] = ["_offset", "_trips", "_parts", "_address", "_range"];

/// Whether a name of the program's must change in generated code.
pub(super) fn is_reserved(name: &str) -> bool {
    RESERVED.split_whitespace().any(|word| word == name) || RESERVED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

impl Dialect {
    pub(super) fn spelling(self) -> &'static Spelling {
        match self {
            Self::OpenCl => &OPENCL,
            Self::Cuda => &CUDA,
        }
    }

    /// The file that holds the kernels.
    pub fn kernel_file(self) -> &'static str {
        match self {
            Self::OpenCl => "kernels.cl",
            Self::Cuda => "kernels.cu",
        }
    }

    /// The host code that talks to its API.
    pub(super) fn device_source(self) -> &'static str {
        match self {
            Self::OpenCl => include_str!("runtime/opencl.c"),
            Self::Cuda => include_str!("runtime/cuda.c"),
        }
    }

    /// What lets the host find each of the kernels `names` by its number: text for the kernel file, and for the host's.
    pub(super) fn directory(self, names: &[String]) -> (String, String) {
        match self {
            Self::OpenCl => {
                let quoted: String = names.iter().map(|name| format!("\"{name}\", ")).collect();
                (String::new(), format!("const char *const offload_kernel_names[] = {{{quoted}0}};\n"))
            }
            Self::Cuda => {
                let addresses: String = names.iter().map(|name| format!("(const void *){name}, ")).collect();
                let body = format!("    static const void *const all[] = {{{addresses}0}};\n    return all[number];\n");
                (format!("extern \"C\" const void *offload_kernel(int number)\n{{\n{body}}}\n"), String::new())
            }
        }
    }
}
