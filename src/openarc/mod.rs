//! What users of OpenARC's model generator bring with them: its configuration files and its modes.

mod agreement;
mod annotate;
mod call_graph;
mod conf;
mod decide;

pub use annotate::annotated_sources;
pub use call_graph::call_graph;
pub use conf::{Conf, Generation};
pub use decide::{deciding_sources, uses_openacc};
