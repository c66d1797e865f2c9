//! The pass manager, the drivers that passes are written with, and passes that stay on one level.
//!
//! A [`Pass`] may edit the module as it likes. Most use a [`PatternSet`] with the greedy [`Driver`],
//! to simplify, or a [`conversion`], to lower.

mod canonicalize;
mod carry;
pub mod conversion;
mod cse;
mod dce;
mod extension;
mod floats;
mod fold_bn;
mod fold_constants;
mod halves;
mod infer_types;
mod inline;
mod int_ranges;
mod integers;
mod licm;
mod manager;
mod merge_products;
mod op_graph;
mod op_stats;
mod pass;
mod pipeline;
#[expect(unsafe_code, reason = "calls plugins, and is called by them")]
pub mod plugin;
mod recognize;
mod rewrite;
mod sccp;
mod split_batch;
mod state;
mod stored_weights;
mod strip_debuginfo;
mod subgraph;
mod symbol_dce;
mod symbolic_batch;

pub use canonicalize::CANONICALIZE;
pub use cse::CSE;
pub use dce::DCE;
pub use extension::ExtensionPoint;
pub use fold_bn::FOLD_BN;
pub use fold_constants::FOLD_CONSTANTS;
pub use halves::{COMPUTE_IN_F32, compute_in_f32};
pub use infer_types::INFER_TYPES;
pub use manager::{Observer, PassReport, PassRun};
pub use pass::{Options, Pass, PassContext, PassInfo, PassOption};
pub use pipeline::Pipeline;
pub use rewrite::{Driver, PatternSet};
pub use sccp::Constants;
pub use state::make_stateful;
pub use symbolic_batch::{MAKE_BATCH_SYMBOLIC, make_batch_symbolic};

/// The passes of this crate.
pub const PASSES: &[&PassInfo] = &[
    &CANONICALIZE,
    &COMPUTE_IN_F32,
    &CSE,
    &DCE,
    &FOLD_BN,
    &FOLD_CONSTANTS,
    &INFER_TYPES,
    &inline::INLINE,
    &integers::COMPUTE_IN_INTEGERS,
    &int_ranges::INT_RANGE_OPTIMIZATIONS,
    &licm::LICM,
    &MAKE_BATCH_SYMBOLIC,
    &merge_products::MERGE_PRODUCTS,
    &op_graph::VIEW_OP_GRAPH,
    &op_stats::PRINT_OP_STATS,
    &stored_weights::READ_STORED_WEIGHTS,
    &recognize::RECOGNIZE_LAYERS,
    &sccp::SCCP,
    &split_batch::SPLIT_BATCH,
    &strip_debuginfo::STRIP_DEBUGINFO,
    &symbol_dce::SYMBOL_DCE,
];
