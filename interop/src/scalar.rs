//! The scalar ops that tensor programs use, beyond those of the vector stage.

use rt_dialects::arith::FastMath;
use rt_dialects::rules::Rules;
use rt_dialects::syntax::{Parse, Print};
use rt_ir::definition::{Fields, OpInfo};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    AffineMap, Attribute, AttributeKind, Definition, Module, Op, OpKind, OpState, Result, Type,
    Value, define_op,
};

/// These ops, which join dialects that are defined elsewhere.
pub const OPS: &[&OpInfo] = &[FPowI::INFO, Apply::INFO, Min::INFO, Max::INFO];

define_op! {
    /// A float to the power of an integer.
    pub struct FPowI = "math.fpowi" [PURE, ELEMENTWISE] {
        operands {
            /// The base.
            lhs: Value,
            /// The exponent, which is signed.
            rhs: Value,
        }
        attributes {
            /// What code generation may assume.
            fastmath: FastMath = FastMath::default(),
        }
        results {
            /// The power.
            result: Value where same_as("lhs"),
        }
        format "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs) `,` type($rhs)";
    }
}

impl Definition for FPowI {}

define_op! {
    /// The one result of an affine map.
    pub struct Apply = "affine.apply" [PURE] {
        operands {
            /// The map's dimensions, and then its symbols.
            operands: Vec<Value> where INDEX,
        }
        attributes {
            /// An affine map.
            map: Attribute,
        }
        results {
            /// The index.
            result: Value where INDEX,
        }
    }
}

define_op! {
    /// The least result of an affine map.
    pub struct Min = "affine.min" [PURE] {
        operands {
            /// The map's dimensions, and then its symbols.
            operands: Vec<Value> where INDEX,
        }
        attributes {
            /// An affine map.
            map: Attribute,
        }
        results {
            /// The index.
            result: Value where INDEX,
        }
    }
}

define_op! {
    /// The greatest result of an affine map.
    pub struct Max = "affine.max" [PURE] {
        operands {
            /// The map's dimensions, and then its symbols.
            operands: Vec<Value> where INDEX,
        }
        attributes {
            /// An affine map.
            map: Attribute,
        }
        results {
            /// The index.
            result: Value where INDEX,
        }
    }
}

/// Each is written `#map(%dimension)[%symbol]`.
macro_rules! affine_syntax {
    ($($name:ident),*) => {$(
        impl Definition for $name {
            fn verify(&self, module: &Module, op: Op) -> Result<()> {
                let fits = map_of(self.map).is_some_and(|map| {
                    let inputs = map.dimensions as usize + map.symbols as usize;
                    inputs == self.operands.len() && !map.results.is_empty()
                });
                Rules::of(module, op).require(fits, || "needs a map that takes its operands".into())
            }

            fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
                parse_application(parser, Self::INFO)
            }

            fn print(&self, printer: &mut dyn OpPrinter<'_>) {
                print_application(printer, self.map, &self.operands);
            }
        }
    )*};
}

affine_syntax!(Apply, Min, Max);

/// The affine map that `attribute` is.
pub fn map_of(attribute: Attribute) -> Option<&'static AffineMap> {
    match attribute.kind() {
        AttributeKind::AffineMap(map) => Some(map),
        _ => None,
    }
}

fn parse_application(parser: &mut dyn OpParser, info: &'static OpInfo) -> Result<OpState> {
    let mut state = OpState::new(OpKind::Registered(info));
    let map = parser.attribute(None)?;
    state.operands.extend(parser.indices("(", ")")?);
    if parser.at("[") {
        state.operands.extend(parser.indices("[", "]")?);
    }
    state.add_attributes(parser.optional_dictionary()?.with("map", map));
    state.result_types.push(Type::index());
    Ok(state)
}

fn print_application(printer: &mut dyn OpPrinter<'_>, map: Attribute, operands: &[Value]) {
    let count = map_of(map).map_or(0, |map| map.dimensions as usize).min(operands.len());
    printer.text(" ");
    printer.attribute(map);
    printer.enclosed("(", &operands[..count], ")");
    if count < operands.len() {
        printer.enclosed("[", &operands[count..], "]");
    }
    printer.dictionary(&["map"]);
}
