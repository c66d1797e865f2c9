//! The IR core: operations, regions, types, attributes and the definitions of ops. Knows no
//! dialect.
//!
//! A [`Module`] owns the program, behind the handles [`Op`], [`Block`], [`Region`] and [`Value`].
//! What is immutable ([`Name`], [`Type`], [`Attribute`], [`Expr`]) is interned for the life of the
//! process, so it is `Copy`, compares by address and needs no context. Weights are never interned.
//!
//! An op is declared once, with [`define_op!`] and an implementation of [`Definition`]. Generic
//! code reaches it through [`interfaces`], and [`analysis`] has the analyses that rest on those.

pub mod analysis;
mod attributes;
mod builder;
mod constant;
pub mod definition;
mod diagnostic;
pub mod eval;
pub mod expr;
pub mod infer;
pub mod interfaces;
mod location;
mod module;
mod name;
mod registry;
mod rewriter;
mod source;
pub mod syntax;
mod types;
mod verify;

pub use attributes::{
    AffineConstraint, AffineExpr, AffineMap, AffineOperator, Attribute, AttributeKind, Dictionary,
    Fragment, IntegerSet,
};
pub use builder::Builder;
pub use definition::{Definition, Traits};
pub use diagnostic::{
    Advice, Conversion, Diagnostic, Fix, InputChange, Label, Result, Severity, Template,
    did_you_mean,
};
pub use expr::Expr;
pub use location::{Location, LocationKind, ProgramLine, Span};
pub use module::{
    Block, BuildBranch, Mapping, Module, Op, OpKind, OpState, Outlined, Place, Region, Resource,
    Revision, Use, Value, ValueDef,
};
pub use name::Name;
pub use registry::{Dialect, Registry};
pub use rewriter::Rewriter;
pub use source::Source;
pub use types::{FloatKind, Signedness, Type, TypeKind};
pub use verify::{MAX_NESTING, verify, verify_definition, verify_op, verify_rules};
