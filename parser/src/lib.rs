//! MLIR text in, MLIR text out.
