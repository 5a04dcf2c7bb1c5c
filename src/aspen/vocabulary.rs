//! The names with which generated models say more than Aspen's own constructs can.
//!
//! This is a stored format, described in `docs/model-format.md`. A name here never changes its meaning.

use crate::sym::Number;

/// The format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: i64 = 1;

macro_rules! names {
    ($($(#[$doc:meta])* $constant:ident = $text:literal;)*) => {$($(#[$doc])* pub const $constant: &str = $text;)*};
}

names! {
    /// The param that marks a generated model and holds its format version.
    FORMAT = "tremula_format";
    /// The param that is 1 when the model is a whole program, which starts with empty caches.
    WHOLE_PROGRAM = "tremula_whole_program";
    /// The param that is 1 when the model holds closed forms in place of loops.
    FLAT = "tremula_flat";
    /// The kernel, never called, whose blocks state what extraction assumed.
    NOTES = "tremula_notes";
    /// The value of a size that has none.
    REQUIRED = "required";
    /// The entry kernel.
    MAIN = "main";

    /// Resource: floating-point operations.
    FLOPS = "flops";
    /// Resource: bytes read.
    LOADS = "loads";
    /// Resource: bytes written.
    STORES = "stores";
    /// Resource: bytes between host and device.
    INTRACOMM = "intracomm";
    /// Resource: bytes between nodes.
    MESSAGES = "messages";

    /// Note: its argument is the number of trips of a loop that depends on data.
    ASSUMED_TRIPS = "assumed_trips";
    /// Note: its argument is the probability of a branch that depends on data.
    ASSUMED_ODDS = "assumed_odds";
    /// Note: its argument is an amount, such as the bytes of a transfer, that depends on data.
    ASSUMED_AMOUNT = "assumed_amount";
    /// Note: the label says what could not be followed.
    NOTE = "note";

    /// Marker: the enclosing `seq` is a region.
    REGION = "region";
    /// Region: an OpenACC compute construct or an OpenMP `target`.
    ON_DEVICE = "on_device";
    /// Region: an OpenMP construct that runs on the host's threads.
    ON_THREADS = "on_threads";
    /// Region: serial code between `#pragma scop` and `#pragma endscop`.
    SCOP = "scop";
    /// Region: no directive says how its data reaches a device.
    UNMAPPED = "unmapped";
    /// Region, transfer or wait: joins this queue, and the host goes on.
    QUEUE = "queue";
    /// Marker: waits for this queue, or for all queues and tasks.
    WAIT = "wait";
    /// Marker: the enclosing `seq` is a task, which may run beside its siblings.
    TASK = "task";
    /// Task: follows the earlier tasks that write the object with this number.
    READS = "reads";
    /// Task: follows the earlier tasks that read or write the object with this number.
    WRITES = "writes";
    /// Marker: one thread at a time runs the enclosing `seq`.
    EXCLUSIVE = "exclusive";
    /// Marker: a gang keeps this data in its fast memory.
    STAGED = "staged";
    /// Region: how many gangs, teams or threads were asked for.
    GANGS = "gangs";
    /// Region: how many threads a gang was asked to have.
    GANG_SIZE = "gang_size";
    /// Loop: may be vectorised, whatever the dependences and the order of sums.
    SIMD = "simd";
    /// Loop: its threads each keep this many partial results, which are combined at the end.
    REDUCTIONS = "reductions";
    /// Loop: this many nested loops are shared out as one.
    COLLAPSE = "collapse";
    /// How many trips of a loop a tile holds.
    TILE = "tile";
    /// A compiler knows how long the loop is, although that is not a plain number.
    FIXED = "fixed";
    /// Loop: iterations are dealt out in chunks of this many.
    CHUNK = "chunk";
    /// Loop: chunks go to whichever thread is free.
    ON_DEMAND = "on_demand";
    /// Marker: the data comes into being here, with this many bytes if given.
    ALLOCATES = "allocates";
    /// Marker: the data is released here.
    FREES = "frees";

    /// Use: the number by which other uses refer to its result.
    ID = "id";
    /// Use: needs the result of the use with this number.
    AFTER = "after";
    /// Use: stands for the result that the use with this number had in the previous trip of the enclosing loop.
    CARRIED = "carried";
    /// Marker: a branch turns on the result that it comes after.
    BRANCH = "branch";
    /// Branch: is the test that ends the enclosing loop.
    EXITS = "exits";
    /// Access: its offset from the start of the data, in elements of the data.
    AT = "at";
    /// Access: its offset also depends on values that the program loads or computes.
    INDIRECT = "indirect";
    /// Access: the compiler cannot tell its data from other data.
    MAY_ALIAS = "may_alias";
    /// Access: is atomic.
    ATOMIC = "atomic";
    /// Transfer: to the device.
    COPYIN = "copyin";
    /// Transfer: from the device.
    COPYOUT = "copyout";
    /// Transfer: both ways.
    COPY = "copy";

    /// Operation: in single precision.
    SINGLE = "sp";
    /// Operation: in double precision or more.
    DOUBLE = "dp";
    /// Operation: on integers.
    INTEGER = "integer";
    /// Operation: an addition or subtraction.
    ADD = "add";
    /// Operation: a multiplication.
    MULTIPLY = "mul";
    /// Operation: a division or remainder.
    DIVIDE = "div";
    /// Operation: a comparison.
    COMPARE = "compare";
    /// Operation: a choice between values.
    SELECT = "select";
    /// Operation: a maximum that is one instruction, as Fortran's is.
    GREATEST = "greatest";
    /// Operation: such a minimum.
    LEAST = "least";
    /// Operation: a change of type.
    CONVERT = "convert";
    /// Operation: a call whose body is not known.
    OPAQUE = "opaque";
    /// Operation, in hand-written models: a fused multiply-add.
    FUSED = "fmad";
    /// Access, in hand-written models: the distance between elements.
    STRIDE = "stride";
    /// Access, in hand-written models: has no pattern.
    RANDOM = "random";
}

const KEYWORDS: [&str; 33] = [
    "param",
    "enum",
    "sample",
    "in",
    "with",
    "as",
    "of",
    "size",
    "model",
    "kernel",
    "data",
    "import",
    "to",
    "from",
    "call",
    "iterate",
    "map",
    "par",
    "seq",
    "execute",
    "if",
    "else",
    "switch",
    "probability",
    "resource",
    "conflict",
    "property",
    "power",
    "static",
    "dynamic",
    "and",
    "or",
    "include",
];

/// Names that the original's machines use for themselves, or that generated models do.
const TAKEN: [&str; 7] = ["base", "number", "numBytes", "bytes", "msgsize", REQUIRED, MAIN];

/// The value of a built-in constant such as `giga`.
pub fn constant(name: &str) -> Option<Number> {
    let prefixes = ["nano", "micro", "milli", "", "kilo", "mega", "giga", "tera", "peta", "exa"];
    prefixes
        .iter()
        .position(|prefix| *prefix == name && !name.is_empty())
        .map(|place| Number::from(1000).pow(place as i32 - 3))
}

/// Whether the language reserves `name`.
pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.contains(&name) || constant(name).is_some()
}

/// The name that a source name has in a model: one that is taken gets a trailing underscore.
pub fn model_name(source_name: &str) -> String {
    let mut name: String =
        source_name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
    if !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        name.insert(0, '_');
    }
    if is_keyword(&name) || TAKEN.contains(&name.as_str()) {
        name.push('_');
    }
    name
}

/// The inverse of [`model_name`].
pub fn source_name(name: &str) -> &str {
    name.strip_suffix('_').filter(|stem| is_keyword(stem) || TAKEN.contains(stem)).unwrap_or(name)
}
