//! The standard functions whose effects the model knows, under their C names.

use super::Type;

/// Floating functions of real arguments.
const REAL_MATH: [&str; 54] = [
    "sqrt",
    "cbrt",
    "rsqrt",
    "exp",
    "exp2",
    "exp10",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "pow",
    "hypot",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "erf",
    "erfc",
    "tgamma",
    "lgamma",
    "fabs",
    "fmin",
    "fmax",
    "fdim",
    "fma",
    "fmod",
    "remainder",
    "floor",
    "ceil",
    "round",
    "trunc",
    "rint",
    "nearbyint",
    "copysign",
    "ldexp",
    "scalbn",
    "frexp",
    "modf",
    "j0",
    "j1",
    "y0",
    "y1",
    "sincos",
    "nextafter",
];
/// Floating functions with a complex result.
const COMPLEX_MATH: [&str; 10] = ["csqrt", "cexp", "clog", "cpow", "csin", "ccos", "ctan", "csinh", "ccosh", "ctanh"];
/// Floating functions of a complex argument with a real result.
const COMPLEX_TO_REAL_MATH: [&str; 2] = ["cabs", "carg"];

/// The name that calls use for a function that the system's headers declare.
pub fn system_function(name: &str) -> String {
    format!("{name}@system")
}

/// Whether `linked` is the name of such a function.
pub fn is_system(linked: &str) -> bool {
    linked.ends_with("@system")
}

/// The name of a math function that the language lets a compiler write out, whatever that does to NaN and rounding.
pub fn inline_function(name: &str) -> String {
    system_function(&format!("{name}@inline"))
}

/// Whether a call is of such a function.
pub fn is_inline(linked: &str) -> bool {
    linked.contains("@inline")
}

/// The call that an allocation implies where a directive keeps its array on the device. It is not in the source.
pub const IMPLIED_CREATE: &str = "acc_create@implied";

/// The name of a call that only tells the user of `text`: something that a front end could not follow.
pub fn caveat(text: &str) -> String {
    format!("{text}@caveat")
}

/// A function's name in the source, from the name that calls use.
pub fn plain_name(linked: &str) -> &str {
    linked.split('@').next().unwrap_or(linked)
}

/// Splits off the suffix that gives a function's precision.
fn with_precision(name: &str, stems: &[&'static str]) -> Option<(&'static str, u8)> {
    let name = plain_name(name).trim_start_matches("__builtin_");
    [("", 8), ("f", 4), ("l", 16)].into_iter().find_map(|(suffix, bytes)| {
        let stem = name.strip_suffix(suffix)?;
        Some((*stems.iter().find(|known| **known == stem)?, bytes))
    })
}

/// For a floating math function, its name without the precision suffix, and the type of its result.
pub fn math(name: &str) -> Option<(&'static str, Type)> {
    let real = with_precision(name, &REAL_MATH).or_else(|| with_precision(name, &COMPLEX_TO_REAL_MATH));
    real.map(|(stem, bytes)| (stem, Type::Real(bytes)))
        .or_else(|| with_precision(name, &COMPLEX_MATH).map(|(stem, bytes)| (stem, Type::Complex(bytes))))
}

/// The math function `stem` for arguments of type `ty`, if there is one.
pub fn math_for(stem: &str, ty: &Type) -> Option<String> {
    math(stem).filter(|(known, _)| *known == stem)?;
    let prefix = if matches!(ty, Type::Complex(_)) { "c" } else { "" };
    let suffix = if ty.is_floating() && ty.width() == Some(4) { "f" } else { "" };
    Some(format!("{prefix}{stem}{suffix}").replace("cfabs", "cabs"))
}

/// For a function that only takes a complex number apart, mirrors it or puts it together, the type of its result.
pub fn rearrangement(name: &str) -> Option<Type> {
    let part = with_precision(name, &["creal", "cimag"]).map(|(_, bytes)| Type::Real(bytes));
    part.or_else(|| with_precision(name, &["conj", "complex"]).map(|(_, bytes)| Type::Complex(bytes)))
}

/// For a function that returns new memory, the positions of the arguments whose product is its size.
pub fn allocation(name: &str) -> Option<&'static [usize]> {
    Some(match name {
        "malloc" | "valloc" | "_mm_malloc" | "alloca" | "__builtin_alloca" | "acc_malloc" | "omp_target_alloc"
        | "omp_alloc" | "mkl_malloc" | "fftw_malloc" => &[0],
        "calloc" => &[0, 1],
        "realloc" | "aligned_alloc" | "memalign" | "mmap" => &[1],
        _ => return None,
    })
}

/// Whether the function releases what its first argument points at.
pub fn is_release(name: &str) -> bool {
    matches!(
        name,
        "free" | "_mm_free" | "munmap" | "acc_free" | "omp_target_free" | "omp_free" | "mkl_free" | "fftw_free"
    )
}

/// Whether the function ends the program.
pub fn is_exit(name: &str) -> bool {
    matches!(
        name,
        "exit"
            | "_exit"
            | "_Exit"
            | "abort"
            | "trap"
            | "__assert_fail"
            | "__assert_rtn"
            | "MPI_Abort"
            | "__builtin_trap"
            | "__builtin_unreachable"
            | "err"
            | "errx"
    )
}

/// Whether the function turns text into a number.
pub fn is_number_parser(name: &str) -> bool {
    matches!(
        name,
        "atoi"
            | "atol"
            | "atoll"
            | "atof"
            | "strtol"
            | "strtoll"
            | "strtoul"
            | "strtoull"
            | "strtod"
            | "strtof"
            | "stoi"
            | "stol"
            | "stoll"
            | "stoul"
            | "stoull"
            | "stod"
    )
}

/// The type that a function of the system's headers returns.
pub fn result_type(name: &str) -> Type {
    match name {
        _ if allocation(name).is_some() => Type::Void.pointer(),
        "memcpy"
        | "memset"
        | "memmove"
        | "fopen"
        | "fdopen"
        | "acc_copyin"
        | "acc_create"
        | "acc_deviceptr"
        | "acc_hostptr"
        | "__builtin_assume_aligned" => Type::Void.pointer(),
        "getenv" | "fgets" | "strtok" | "strchr" | "strrchr" | "strstr" | "strdup" | "strcpy" | "strcat"
        | "strerror" => Type::CHAR.pointer(),
        "__errno_location" => Type::INT.pointer(),
        "atof" | "strtod" | "stod" | "drand48" | "erand48" | "difftime" | "omp_get_wtime" | "omp_get_wtick"
        | "MPI_Wtime" | "__builtin_huge_val" | "__builtin_inf" => Type::DOUBLE,
        "strtof" | "__builtin_inff" | "__builtin_nanf" | "__builtin_huge_valf" => Type::FLOAT,
        _ => math(name).map(|(_, ty)| ty).or_else(|| rearrangement(name)).unwrap_or(Type::LONG),
    }
}

/// Whether the function leaves what its arguments point at as it is.
pub fn only_reads(name: &str) -> bool {
    (name.ends_with("printf") && !name.starts_with('s'))
        || matches!(name, "puts" | "fputs" | "fwrite" | "write" | "strcmp" | "strncmp" | "strlen" | "memcmp" | "perror")
}

/// Whether a subroutine of Fortran's libraries sets the scalar that is its argument at `position`.
pub fn is_written_by(name: &str, position: usize) -> bool {
    match name {
        "mpi_comm_rank" | "mpi_comm_size" => position > 0,
        "mpi_bcast" | "mpi_recv" | "mpi_irecv" => position == 0,
        "mpi_reduce" | "mpi_allreduce" | "mpi_scan" | "mpi_exscan" => position == 1,
        "mpi_sendrecv" => position == 5,
        _ => name.starts_with("get") || name.ends_with("_time") || name == "system_clock",
    }
}

/// Whether the function is the system's even where its header was left out.
pub fn is_standard(name: &str) -> bool {
    only_reads(name)
        || name.ends_with("scanf")
        || ["omp_", "acc_", "MPI_", "mpi_"].iter().any(|prefix| name.starts_with(prefix))
        || matches!(name, "rand" | "srand" | "time" | "clock" | "gettimeofday")
}
