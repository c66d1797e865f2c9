//! Seeded random graphs of every op and element type, and a check that they compile right.
//!
//! A dialect adds its ops with a function that builds one on a tensor of the graph:
//!
//! ```
//! use rt_dialects::graph::{Unary, UnaryKind};
//! use rt_test_support::random::{Graph, check};
//!
//! let negate = |graph: &mut Graph, input| graph.add(Unary { kind: UnaryKind::Neg, input });
//! let program = Graph::grow_with(7, &negate);
//! check(&rt_test_support::toolkit(), &program, 7);
//! ```

mod bounds;
mod check;
mod data;
mod elementwise;
mod graph;
mod layers;
mod movement;
mod ordered;
mod quantized;
mod sizes;

pub use self::check::{Coverage, check, check_through_linalg};
pub use self::graph::{Graph, MAX_SYMBOL_SIZE, Program, SYMBOLS};
