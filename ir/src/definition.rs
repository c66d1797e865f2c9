//! Defining an op, a type or an attribute.
//!
//! [`define_op!`](crate::define_op) declares an op's parts as the fields of a plain struct, and
//! [`Definition`] gives it meaning:
//!
//! ```
//! use rt_ir::{Definition, Value, define_op};
//!
//! define_op! {
//!     /// Multiplies a tensor by a constant: `demo.scale %x by 2.5 : tensor<4xf32>`.
//!     pub struct Scale = "demo.scale" [PURE] {
//!         operands {
//!             /// What to scale.
//!             input: Value where TENSOR,
//!         }
//!         attributes {
//!             /// What to multiply by.
//!             factor: f64 = 1.0,
//!         }
//!         results {
//!             /// The product.
//!             product: Value where same_as("input"),
//!         }
//!         format "$input `by` $factor attr-dict `:` type($input)";
//!         constructor new(input: Value);
//!     }
//! }
//!
//! // `infer`, `verify`, `fold` and `eval` go here, as far as the op needs them.
//! impl Definition for Scale {}
//! # rt_ir::Registry::default().register_op(<Scale as rt_ir::definition::Fields>::INFO);
//! ```

mod attribute_field;
pub mod constraints;
pub mod format;
mod group_sizes;
mod macros;
mod operand_field;
mod parametric;

use std::any::Any;

use bitflags::bitflags;

pub use self::attribute_field::AttributeField;
#[doc(hidden)]
pub use self::attribute_field::{attribute_problem, decode_attribute};
use self::constraints::Constraint;
use self::format::Format;
pub(crate) use self::operand_field::shrink_operand_groups;
pub use self::operand_field::{Arity, OperandField};
#[doc(hidden)]
pub use self::operand_field::{Decoder, Encoder, Required};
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
    /// whatever the op was written with, and the builder takes them from the op's constraints.
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(cx.declared())
    }

    /// Checks the rules that neither the fields, their constraints nor [`Definition::infer`] cover.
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

    /// Reads the custom form, from just after the op's name. By default it follows the op's `format`.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState>
    where
        Self: Fields,
    {
        match (Self::INFO.format)() {
            Some(format) => format.parse(parser),
            None => syntax::default::parse(parser, Self::INFO),
        }
    }

    /// Writes the custom form, from just after the op's name.
    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let info = printer.module().kind(printer.op()).info();
        match info.and_then(|info| (info.format)()) {
            Some(format) => format.print(printer),
            None => syntax::default::print(printer),
        }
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
        /// Can neither fail nor run for ever, so it may run where the program would not have run it.
        /// With `RECURSIVELY_PURE`, that holds if it does for each op in its regions.
        const SPECULATABLE = 1 << 13;
        /// Has the attributes of a function: `function_type`, `arg_attrs` and `res_attrs`.
        const FUNCTION = 1 << 14;
        /// Stays valid when the type of a tensor operand or result says more or less of its shape.
        const SHAPE_POLYMORPHIC = 1 << 15;
        /// Its `fold` looks at no extent, so the result holds when the inputs get other shapes.
        const FOLDS_AT_ANY_SHAPE = 1 << 16;
        /// Is always printed in generic form. A custom form can still be read.
        const GENERIC_FORM = 1 << 17;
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
    pub operands: &'static [ValueGroup],
    /// The groups of results, if the op declares them.
    pub results: Option<&'static [ValueGroup]>,
    /// The declared attributes.
    pub attributes: &'static [AttributeInfo],
    /// The regions, in order.
    pub regions: &'static [FieldInfo],
    /// Any number of further regions, if it may have those.
    pub region_list: Option<FieldInfo>,
    /// The successors, in order.
    pub successors: &'static [FieldInfo],
    /// The interfaces that it implements itself, as they were written.
    pub interfaces: &'static [&'static str],
    /// The declared syntax.
    #[doc(hidden)]
    pub format: fn() -> Option<&'static Format>,
    /// Fills an `Option<Box<dyn I>>` with the op, if it implements `I`.
    #[doc(hidden)]
    pub provide: fn(&Module, Op, &mut dyn Any),
    /// Takes an op apart, or says what is wrong with its form.
    #[doc(hidden)]
    pub decode: fn(&Module, Op) -> Result<Box<dyn Definition>>,
    /// The properties of an op, without those that have their default value.
    #[doc(hidden)]
    pub needed_properties: fn(&Module, Op) -> Result<Dictionary>,
    /// The properties of an op, with those that it leaves to their default value.
    #[doc(hidden)]
    pub all_properties: fn(&Module, Op) -> Result<Dictionary>,
    /// Reads the custom form.
    #[doc(hidden)]
    pub parse: fn(&mut dyn OpParser, &'static OpInfo) -> Result<OpState>,
}

/// One field of an op. Only `define_op!` makes one.
#[derive(Debug)]
pub struct FieldInfo {
    /// Its name in the text.
    pub name: &'static str,
    /// Its documentation.
    pub doc: &'static str,
}

/// A field that stands for some of an op's operands or results. Only `define_op!` makes one.
#[derive(Debug)]
pub struct ValueGroup {
    /// Its name.
    pub name: &'static str,
    /// Its documentation.
    pub doc: &'static str,
    /// How many values it takes.
    pub arity: Arity,
    /// What their types must be.
    pub constraint: Constraint,
}

/// An attribute that an op declares. Only `define_op!` makes one.
#[derive(Debug)]
pub struct AttributeInfo {
    /// Its name in the text.
    pub name: &'static str,
    /// The name of its field.
    pub field: &'static str,
    /// Its documentation.
    pub doc: &'static str,
    /// What it must be, if it cannot have the given value.
    pub problem: fn(Attribute) -> Option<String>,
    /// The value that it has when it is left out.
    pub default: fn() -> Option<Attribute>,
    /// [`AttributeField::parse_inline`].
    #[doc(hidden)]
    pub parse: fn(&mut dyn OpParser) -> Result<Attribute>,
    /// [`AttributeField::print_inline`].
    #[doc(hidden)]
    pub print: fn(&mut dyn OpPrinter<'_>, Attribute),
}

/// The property that tells the groups of operands apart, when several can vary in length.
const SEGMENT_SIZES: &str = "operandSegmentSizes";

impl OpInfo {
    /// Whether the attribute `name` is one that this op declares.
    pub fn has_property(&self, name: &str) -> bool {
        self.attributes.iter().any(|field| field.name == name)
            || (name == SEGMENT_SIZES && self.has_segment_sizes())
    }

    /// The `format` that it declares.
    pub fn format_text(&self) -> Option<&'static str> {
        (self.format)().map(Format::text)
    }

    /// Panics if the format or a constraint is malformed, so that no user's file can find that out.
    pub(crate) fn validate(&self) {
        if let Err(problem) = constraints::validate(self) {
            panic!("in the definition of `{}`: {problem}", self.name);
        }
        (self.format)();
    }

    fn has_segment_sizes(&self) -> bool {
        self.operands.iter().filter(|group| group.arity != Arity::One).count() > 1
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
