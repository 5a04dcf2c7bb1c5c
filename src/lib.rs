pub mod aspen;
pub mod error;
pub mod files;
pub mod flow;
pub mod front;
pub mod ir;
pub mod sym;
pub mod toolchain;
