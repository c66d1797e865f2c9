//! Arithmetic that only vectors have.

use rt_ir::definition::AttributeField;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::infer::Inference;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Attribute, Definition, Module, Op, Result, Type, Value, define_op};

use crate::arith::FastMath;
use crate::fields::{payload, with_payload};
use crate::support::lanewise::{self, scalar};
use crate::support::rules::{Class, Rules};
use crate::support::scalar::Scalar;
use crate::support::scalar::{maximum, minimum};

define_op! {
    /// `lhs * rhs + acc` in each lane, as one instruction where the target has it.
    pub struct Fma = "vector.fma" [PURE, SPECULATABLE] {
        operands {
            /// One factor.
            lhs: Value where same_as("result"),
            /// The other factor.
            rhs: Value where same_as("result"),
            /// What to add to.
            acc: Value where same_as("result"),
        }
        results {
            /// The sum.
            result: Value,
        }
        format "$lhs `,` $rhs `,` $acc attr-dict `:` type($result)";
    }
}

impl Definition for Fma {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(vec![cx.ty(self.acc)])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        Rules::of(module, op).vector(module.ty(self.acc))?;
        Rules::of(module, op).elements(module.ty(self.acc), Class::Float)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        lanewise::eval(frame, [self.lhs, self.rhs, self.acc], |x| x.fused_multiply_add())
    }
}

/// How a reduction combines two lanes. Each does what the `arith` op of that name does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum Combiner {
    Add,
    Mul,
    MinUI,
    MinSI,
    MinNumF,
    MaxUI,
    MaxSI,
    MaxNumF,
    And,
    Or,
    Xor,
    MinimumF,
    MaximumF,
}

impl Combiner {
    const ATTRIBUTE: &str = "#vector.kind";
    const ALL: &[Combiner] = {
        use Combiner::*;
        &[Add, Mul, MinUI, MinSI, MinNumF, MaxUI, MaxSI, MaxNumF, And, Or, Xor, MinimumF, MaximumF]
    };

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn accepts(self, element: Type) -> bool {
        use Combiner::*;
        match self {
            Add | Mul => Class::Integer.holds(element) || Class::Float.holds(element),
            MinNumF | MaxNumF | MinimumF | MaximumF => Class::Float.holds(element),
            MinUI | MinSI | MaxUI | MaxSI | And | Or | Xor => Class::Integer.holds(element),
        }
    }

    fn combine(self, element: Scalar, a: u64, b: u64) -> u64 {
        let floats = |combine: fn(f64, f64) -> f64| {
            element.round(combine(element.float(a), element.float(b)))
        };
        let signed = |bits: &u64| element.signed(*bits);
        match (self, element) {
            (Combiner::Add, Scalar::Int(_)) => element.wrap(a.wrapping_add(b)),
            (Combiner::Mul, Scalar::Int(_)) => element.wrap(a.wrapping_mul(b)),
            (Combiner::Add, _) => floats(|a, b| a + b),
            (Combiner::Mul, _) => floats(|a, b| a * b),
            (Combiner::MinUI, _) => a.min(b),
            (Combiner::MaxUI, _) => a.max(b),
            (Combiner::MinSI, _) => std::cmp::min_by_key(a, b, signed),
            (Combiner::MaxSI, _) => std::cmp::max_by_key(a, b, signed),
            (Combiner::And, _) => a & b,
            (Combiner::Or, _) => a | b,
            (Combiner::Xor, _) => a ^ b,
            (Combiner::MinNumF, _) => floats(f64::min),
            (Combiner::MaxNumF, _) => floats(f64::max),
            (Combiner::MinimumF, _) => floats(minimum),
            (Combiner::MaximumF, _) => floats(maximum),
        }
    }
}

impl AttributeField for Combiner {
    fn expected() -> String {
        format!("a kind, as in {}<add>", Combiner::ATTRIBUTE)
    }

    fn from_attribute(attribute: Attribute) -> Option<Combiner> {
        let name = payload(attribute, Combiner::ATTRIBUTE)?.trim();
        Combiner::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    fn to_attribute(&self) -> Option<Attribute> {
        Some(with_payload(Combiner::ATTRIBUTE, &self.name()))
    }

    /// `<add>`.
    fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
        parser.expect("<")?;
        let Some(kind) = Combiner::ALL.iter().find(|kind| parser.eat(&kind.name())) else {
            return Err(parser.error("expected a kind of reduction, such as `add`"));
        };
        parser.expect(">")?;
        Ok(with_payload(Combiner::ATTRIBUTE, &kind.name()))
    }

    fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
        let kind = Combiner::from_attribute(attribute).expect("the op was decoded");
        printer.text(&format!("<{}>", kind.name()));
    }
}

define_op! {
    /// Combines all lanes into a scalar: in order, unless `fastmath<reassoc>` allows a tree.
    ///
    /// ```mlir
    /// func.func @example(%x: vector<16xf32>) -> f32 {
    ///   %sum = vector.reduction <add>, %x fastmath<reassoc> : vector<16xf32> into f32
    ///   return %sum : f32
    /// }
    /// ```
    pub struct Reduction = "vector.reduction" [PURE, SPECULATABLE] {
        operands {
            /// The lanes.
            vector: Value,
            /// A scalar to start from.
            acc: Option<Value> where same_as("result"),
        }
        attributes {
            /// `add`, `mul`, `and`, `or`, `xor`, or the name of an `arith` minimum or maximum.
            kind: Combiner,
            /// What code generation may assume.
            fastmath: FastMath = FastMath::empty(),
        }
        results {
            /// The combined lanes.
            result: Value where element_of("vector"),
        }
        format "$kind `,` $vector (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict `:` \
                type($vector) `into` type($result)";
    }
}

impl Reduction {
    /// Combines the lanes of `vector` in any order.
    pub fn new(kind: Combiner, vector: Value) -> Reduction {
        Reduction { vector, acc: None, kind, fastmath: FastMath::REASSOC }
    }
}

impl Definition for Reduction {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let ty = rules.ty(self.vector);
        rules.vector(ty)?;
        if !self.kind.accepts(ty.element()) {
            return Err(
                rules.wrong_type(&format!("elements that `{}` applies to", self.kind.name()), ty)
            );
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let element = scalar(frame, self.vector)?;
        let acc = self.acc.map(|acc| frame.scalar(acc)).transpose()?;
        let lanes = acc.into_iter().chain(frame.lanes(self.vector)?.iter().copied());
        let result: Lanes =
            lanes.reduce(|a, b| self.kind.combine(element, a, b)).into_iter().collect();
        frame.finish(Datum::Lanes(result))
    }
}
