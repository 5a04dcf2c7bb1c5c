//! Tremula tells how long a program will take on a machine you may not have, and why.
//!
//! Source is read by [`front`] into the [`ir`], from which [`extract`] makes an [`aspen`] model. [`count`] and
//! [`predict`] see only that model, resolved by [`flow`], and a [`machine`]. [`verify`] runs the program.
//!
//! ```
//! use tremula::flow::Settings;
//! use tremula::machine::{Machine, calibrate::Silent};
//! use tremula::project::Input;
//!
//! let sizes = Settings::from([("n".to_owned(), 1000.into())]);
//! let application = Input::new(["models/triangular_solve.c"]).application()?;
//!
//! let counts = tremula::count::count(&application, &sizes, &[])?;
//! assert_eq!(counts.total["flops"].formula.as_deref(), Some("n^2"));
//!
//! let machine = Machine::load(&["gtx480"], &[], &Silent)?;
//! let prediction = tremula::predict::predict(&application, &sizes, &machine, &Default::default())?;
//! println!("{}, bound by {}", prediction.seconds, prediction.bound);
//! # Ok::<(), tremula::error::Error>(())
//! ```

#![warn(missing_docs)]

pub mod aspen;
pub mod count;
pub mod error;
pub mod explore;
pub mod extract;
pub mod files;
pub mod flatten;
pub mod flow;
pub mod front;
pub mod ir;
pub mod kernels;
pub mod machine;
pub mod memory;
pub mod openarc;
pub mod predict;
pub mod process;
pub mod project;
pub mod report;
pub mod sym;
pub mod toolchain;
pub mod translate;
pub mod units;
pub mod vary;
pub mod verify;

/// The stack that a thread needs for the deepest nesting that the limits allow.
pub const STACK_BYTES: usize = 512 << 20;
