//! Where a work-item is in its launch.

use rt_ir::analysis::IntRange;
use rt_ir::definition::AttributeField;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::interfaces::InferRange;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    Attribute, AttributeKind, Builder, Definition, Module, Name, Op, Result, Type, Value, define_op,
};

use super::Launch;
use crate::arith::Constant;
use crate::support::rules::Rules;

/// One of the three dimensions of a launch. Work-items that differ in `X` are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum Dimension {
    X,
    Y,
    Z,
}

impl Dimension {
    /// The dimensions in order.
    pub const ALL: [Dimension; 3] = [Dimension::X, Dimension::Y, Dimension::Z];
    const NAMES: [&str; 3] = ["x", "y", "z"];

    fn attribute(self) -> Attribute {
        let text = format!("#gpu<dim {}>", Dimension::NAMES[self as usize]);
        Attribute::new(AttributeKind::Opaque(Name::new(&text)))
    }
}

impl AttributeField for Dimension {
    fn expected() -> String {
        "a dimension, as in #gpu<dim x>".to_owned()
    }

    fn from_attribute(attribute: Attribute) -> Option<Dimension> {
        Dimension::ALL.into_iter().find(|dimension| dimension.attribute() == attribute)
    }

    fn to_attribute(&self) -> Option<Attribute> {
        Some(self.attribute())
    }

    fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
        Ok(Dimension::ALL[parser.one_of(&Dimension::NAMES)?].attribute())
    }

    fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
        let dimension = Dimension::from_attribute(attribute).expect("the op was decoded");
        printer.text(Dimension::NAMES[dimension as usize]);
    }
}

/// What a work-item can ask about its launch. The first four are in the order of the body's
/// arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    /// The position of its group.
    Block,
    /// Its position in the group.
    Thread,
    /// The number of groups.
    GridSize,
    /// The size of a group.
    BlockSize,
    /// Its position among all work-items.
    Global,
}

/// One such number, which an op gives or the body of a launch takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields name themselves")]
pub struct Id {
    pub kind: IdKind,
    pub dimension: Dimension,
}

impl Id {
    /// The numbers that the body of a launch takes first, in order.
    pub fn arguments() -> impl Iterator<Item = Id> {
        let kinds = [IdKind::Block, IdKind::Thread, IdKind::GridSize, IdKind::BlockSize];
        kinds.into_iter().flat_map(|kind| Dimension::ALL.map(|dimension| Id { kind, dimension }))
    }

    /// The least and greatest value in `launch`, as far as its sizes are constants.
    pub fn range(self, module: &Module, launch: &Launch) -> IntRange {
        let most = |sizes: [Value; 3]| {
            Constant::integer_of(module, sizes[self.dimension as usize]).unwrap_or(i64::MAX).max(1)
        };
        let (groups, items) = (most(launch.grid()), most(launch.group()));
        match self.kind {
            IdKind::Block => IntRange { min: 0, max: groups - 1 },
            IdKind::Thread => IntRange { min: 0, max: items - 1 },
            IdKind::GridSize => IntRange { min: 1, max: groups },
            IdKind::BlockSize => IntRange { min: 1, max: items },
            IdKind::Global => IntRange { min: 0, max: groups.saturating_mul(items) - 1 },
        }
    }

    fn eval(self, frame: &mut Frame) -> Result<Flow> {
        let module = frame.module();
        let launch = Launch::around(module, frame.op()).expect("it was verified");
        let argument = |kind| frame.scalar(launch.argument(module, Id { kind, ..self }));
        let number = match self.kind {
            IdKind::Global => {
                argument(IdKind::Block)? * argument(IdKind::BlockSize)? + argument(IdKind::Thread)?
            }
            kind => argument(kind)?,
        };
        frame.finish(Datum::Lanes(Lanes::from_elem(number, 1)))
    }
}

macro_rules! id_ops {
    ($($(#[doc = $doc:expr])* $name:ident = $op_name:literal, $kind:ident;)*) => {
        $(
            define_op! {
                $(#[doc = $doc])*
                pub struct $name = $op_name [PURE] {
                    attributes {
                        /// `x`, `y` or `z`.
                        dimension: Dimension,
                    }
                    results {
                        /// An `index`.
                        result: Value where INDEX,
                    }
                    format "$dimension attr-dict";
                    interfaces { InferRange }
                }
            }

            impl Definition for $name {
                fn verify(&self, module: &Module, op: Op) -> Result<()> {
                    match Launch::around(module, op) {
                        Some(_) => Ok(()),
                        None => Err(Rules::of(module, op).unsupported("outside a `gpu.launch`")),
                    }
                }

                fn eval(&self, frame: &mut Frame) -> Result<Flow> {
                    Id { kind: IdKind::$kind, dimension: self.dimension }.eval(frame)
                }
            }

            impl InferRange for $name {
                fn range(&self, module: &Module, op: Op, _: &[IntRange]) -> Option<IntRange> {
                    Some(Id::of(module, op)?.range(module, &Launch::around(module, op)?))
                }
            }
        )*

        impl Id {
            /// The number that `op` gives, if it is one of these ops.
            pub fn of(module: &Module, op: Op) -> Option<Id> {
                $(if let Some($name { dimension }) = module.view(op) {
                    return Some(Id { kind: IdKind::$kind, dimension });
                })*
                None
            }

            /// Builds the op that gives this number.
            pub fn build(self, builder: &mut Builder) -> Value {
                let dimension = self.dimension;
                match self.kind {
                    $(IdKind::$kind => builder.value_typed($name { dimension }, Type::index()),)*
                }
            }
        }
    };
}

id_ops! {
    /// The position of this work-item in its group.
    ThreadId = "gpu.thread_id", Thread;
    /// The position of this work-item's group.
    BlockId = "gpu.block_id", Block;
    /// The number of work-items in a group.
    BlockDim = "gpu.block_dim", BlockSize;
    /// The number of groups.
    GridDim = "gpu.grid_dim", GridSize;
    /// The position of this work-item among all: `block_id * block_dim + thread_id`.
    GlobalId = "gpu.global_id", Global;
}
