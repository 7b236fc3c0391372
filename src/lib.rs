//! Variable selection for linear regression: the numerical core of the `fastsubsets` package.
//!
//! The rows of a problem are read once, into a [`Factor`]. Everything else works on that factor.
//!
//! Throughout, `n` counts rows and `p` columns. A *term* is a set of columns that enters or leaves
//! a model together. A model's *size* counts its terms and its *rank* its independent columns;
//! neither counts the intercept. Inside the crate every column has unit length, the response too,
//! so an RSS is a fraction of the total sum of squares.

#![warn(missing_docs)]

mod all_subsets;
mod basis;
mod data;
mod dense;
mod error;
mod factor;
mod fit;
mod lanes;
mod press;
#[cfg(feature = "python")]
mod python;
mod ranking;
mod reduce;
mod rows;
mod search;
mod simd;
mod terms;
mod threads;
mod walk;

pub use all_subsets::{AllSubsets, all_subsets};
pub use basis::Basis;
pub use data::{Column, Data};
pub use error::Error;
pub use factor::Factor;
pub use fit::Fit;
pub use press::Press;
pub use ranking::{Ranking, Subset};
pub use reduce::reduce;
pub use rows::Rows;
pub use search::{Criterion, Goal, Search, Subtree};
pub use simd::SimdLevel;
pub use terms::Terms;
pub use threads::{Stop, thread_count, thread_pool};
pub use walk::{Method, Move, Walk, greedy};
