//! Defining an op, a type or an attribute.
//!
//! [`define_op!`](crate::define_op) declares an op's parts as the fields of a plain struct, and
//! [`Definition`] gives it meaning:
//!
//! ```
//! use rt_ir::{Definition, Result, Type, Value, define_op, infer::Inference};
//!
//! define_op! {
//!     /// Multiplies a tensor by a constant.
//!     pub struct Scale = "demo.scale" [PURE] {
//!         operands {
//!             /// What to scale.
//!             input: Value,
//!         }
//!         attributes {
//!             /// What to multiply by.
//!             factor: f64 = 1.0,
//!         }
//!     }
//! }
//!
//! impl Definition for Scale {
//!     fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
//!         Ok(vec![cx.ty(self.input)])
//!     }
//! }
//! ```

mod attribute_field;
mod macros;
mod operand_field;
mod parametric;

use bitflags::bitflags;

pub use self::attribute_field::AttributeField;
#[doc(hidden)]
pub use self::attribute_field::{attribute_problem, decode_attribute};
pub use self::operand_field::{Arity, OperandField};
#[doc(hidden)]
pub use self::operand_field::{Decoder, Encoder};
#[doc(hidden)]
pub use self::parametric::decode_parameter;
pub use self::parametric::{Parameters, Parametric, ParametricInfo, Syntax};
use crate::eval::{Flow, Frame};
use crate::infer::Inference;
use crate::syntax::{self, OpParser, OpPrinter};
use crate::{Attribute, Dictionary, Module, Op, OpState, Result, Type, Value};

/// What an op means. `self` holds the op's decoded operands, attributes and regions.
pub trait Definition: 'static {
    /// The result types, for the builder, the verifier and `--infer-types`. By default they are
    /// whatever the op was written with.
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(cx.declared())
    }

    /// Checks the rules that neither the field types nor [`Definition::infer`] cover.
    fn verify(&self, _module: &Module, _op: Op) -> Result<()> {
        Ok(())
    }

    /// Something simpler that the op's only result equals.
    fn fold(&self, _module: &Module, _op: Op) -> Option<Folded> {
        None
    }

    /// The reference semantics, for the interpreter and constant folding.
    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        Err(frame.meaningless())
    }

    /// Reads the custom form, from just after the op's name.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState>
    where
        Self: Fields,
    {
        syntax::default::parse(parser, Self::INFO)
    }

    /// Writes the custom form, from just after the op's name.
    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        syntax::default::print(printer);
    }
}

/// Converts between an op and a struct of its parts. [`define_op!`](crate::define_op) implements it.
pub trait Fields: Sized {
    /// The op's description, for a [`Dialect`](crate::Dialect)'s list.
    const INFO: &'static OpInfo;

    /// Takes `op` apart, or says what is wrong with its form.
    fn decode(module: &Module, op: Op) -> Result<Self>;

    /// The parts of an op with these fields and `result_types`.
    fn into_state(self, result_types: &[Type]) -> OpState;
}

/// What [`Definition::fold`] found.
#[derive(Clone, Copy, Debug)]
pub enum Folded {
    /// A value that already exists.
    Value(Value),
    /// A constant.
    Constant(Attribute),
}

bitflags! {
    /// Promises that generic code may rely on.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// The results depend on the operands alone, and nothing else is changed.
        const PURE = 1;
        /// Pure if every op in its regions is.
        const RECURSIVELY_PURE = 1 << 1;
        /// Changes nothing, so it can go when unused; but it reads or allocates memory, so two
        /// alike cannot be merged.
        const REMOVABLE = 1 << 2;
        /// Ends a block.
        const TERMINATOR = 1 << 3;
        /// The blocks of its regions need no terminator.
        const NO_TERMINATOR = 1 << 4;
        /// Its regions use no value from outside.
        const ISOLATED = 1 << 5;
        /// Each region has exactly one block.
        const SINGLE_BLOCK = 1 << 6;
        /// The order of ops in its regions does not matter.
        const GRAPH_REGIONS = 1 << 7;
        /// Defines the symbol in its `sym_name`.
        const SYMBOL = 1 << 8;
        /// Symbols are looked up among the ops directly inside it.
        const SYMBOL_TABLE = 1 << 9;
        /// Its result is its `value` attribute.
        const CONSTANT = 1 << 10;
        /// The order of its operands does not matter.
        const COMMUTATIVE = 1 << 11;
        /// Works on scalars, and on vectors lane by lane.
        const ELEMENTWISE = 1 << 12;
    }
}

/// An op's definition with its Rust type erased. Only `define_op!` makes one.
#[derive(Debug)]
pub struct OpInfo {
    /// The full name, such as `arith.addi`.
    pub name: &'static str,
    /// The documentation, in Markdown.
    pub doc: &'static str,
    /// What the op promises.
    pub traits: Traits,
    /// The groups of operands, in order.
    pub operands: &'static [(FieldInfo, Arity)],
    /// The declared attributes.
    pub attributes: &'static [FieldInfo],
    /// The regions, in order.
    pub regions: &'static [FieldInfo],
    /// Takes an op apart, or says what is wrong with its form.
    #[doc(hidden)]
    pub decode: fn(&Module, Op) -> Result<Box<dyn Definition>>,
    /// The properties of an op, without those that have their default value.
    #[doc(hidden)]
    pub needed_properties: fn(&Module, Op) -> Result<Dictionary>,
    /// The properties of an op, with those that it leaves to their default value.
    #[doc(hidden)]
    pub all_properties: fn(&Module, Op) -> Result<Dictionary>,
    /// What the attribute with this name must be, if it cannot have this value.
    #[doc(hidden)]
    pub attribute_problem: fn(&str, Attribute) -> Option<String>,
    /// Reads the custom form.
    #[doc(hidden)]
    pub parse: fn(&mut dyn OpParser) -> Result<OpState>,
}

/// One field of an op. Only `define_op!` makes one.
#[derive(Debug)]
pub struct FieldInfo {
    /// Its name in the text.
    pub name: &'static str,
    /// Its documentation.
    pub doc: &'static str,
}

/// The property that tells the groups of operands apart, when several can vary in length.
const SEGMENT_SIZES: &str = "operandSegmentSizes";

impl OpInfo {
    /// Whether the attribute `name` is one that this op declares.
    pub fn has_property(&self, name: &str) -> bool {
        self.attributes.iter().any(|field| field.name == name)
            || (name == SEGMENT_SIZES && self.has_segment_sizes())
    }

    fn has_segment_sizes(&self) -> bool {
        self.operands.iter().filter(|(_, arity)| *arity != Arity::One).count() > 1
    }
}

impl OpState {
    /// Adds attributes as the text gives them: those that the op declares become properties.
    pub fn add_attributes(&mut self, written: Dictionary) {
        for &(name, value) in written.entries() {
            let is_declared = self.kind.info().is_some_and(|info| info.has_property(&name));
            let dictionary = if is_declared { &mut self.properties } else { &mut self.attributes };
            *dictionary = dictionary.with(&name, value);
        }
    }
}
