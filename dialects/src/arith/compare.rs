//! Comparisons, and choosing by their result.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use rt_ir::definition::{AttributeField, Folded};
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::infer::Inference;
use rt_ir::interfaces::{Canonicalize, Commutative, InferRange};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Attribute, Definition, Module, Op, OpState, Result, Type, Value, define_op};

use super::FastMath;
use crate::support::lanewise::{self, Operands};
use crate::support::rules::{Class, Rules, with_element};
use crate::support::scalar::{attribute_of, constant_splat};
use crate::support::syntax::{Parse, Print, state};

// The ways a comparison can come out. A predicate accepts a set of them.
const BELOW: u8 = 1;
const SAME: u8 = 2;
const ABOVE: u8 = 4;
const UNORDERED: u8 = 8;

fn outcome(order: Option<Ordering>) -> u8 {
    match order {
        Some(Less) => BELOW,
        Some(Equal) => SAME,
        Some(Greater) => ABOVE,
        None => UNORDERED,
    }
}

/// Declares predicates in upstream's order, since the generic form stores their positions.
macro_rules! predicates {
    ($(#[doc = $doc:expr])* $name:ident { $($variant:ident = $text:literal => $orders:expr,)* }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $variant,)*
        }

        impl $name {
            const ALL: &[$name] = &[$($name::$variant),*];
            const NAMES: &[&str] = &[$($text),*];

            /// The predicate that holds wherever this one does not.
            pub fn negated(self) -> $name {
                self.find(|other, order| other.holds(order) != self.holds(order))
            }

            /// The predicate that gives the same answer with the operands exchanged.
            pub fn swapped(self) -> $name {
                self.find(|other, order| other.holds(order.map(Ordering::reverse)) == self.holds(order))
            }

            /// The predicate of this one's family that `fits` every order of two values.
            fn find(self, fits: impl Fn($name, Option<Ordering>) -> bool) -> $name {
                let family = Self::ALL.iter().filter(|other| other.family() == self.family());
                let mut fitting = family.filter(|&&other| Self::ORDERS.iter().all(|&it| fits(other, it)));
                *fitting.next().expect("a family is closed under negating and swapping")
            }

            /// Whether it holds of two values in this `order`, which is `None` if one is NaN.
            #[inline]
            pub fn holds(self, order: Option<Ordering>) -> bool {
                let accepted = match self {
                    $($name::$variant => $orders,)*
                };
                accepted & outcome(order) != 0
            }
        }

        impl AttributeField for $name {
            fn expected() -> String {
                format!("an integer below {}", Self::ALL.len())
            }

            fn from_attribute(attribute: Attribute) -> Option<$name> {
                Self::ALL.get(usize::try_from(attribute.as_integer()?).ok()?).copied()
            }

            fn to_attribute(&self) -> Option<Attribute> {
                (*self as i64).to_attribute()
            }

            fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
                Ok(Attribute::integer(parser.one_of(Self::NAMES)? as i64, Type::int(64)))
            }

            fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
                let predicate = Self::from_attribute(attribute).expect("the op was decoded");
                printer.text(Self::NAMES[predicate as usize]);
            }
        }
    };
}

predicates! {
    /// How `arith.cmpi` compares: `s` is signed and `u` unsigned.
    IntPredicate {
        Eq = "eq" => SAME,
        Ne = "ne" => BELOW | ABOVE,
        Slt = "slt" => BELOW,
        Sle = "sle" => BELOW | SAME,
        Sgt = "sgt" => ABOVE,
        Sge = "sge" => ABOVE | SAME,
        Ult = "ult" => BELOW,
        Ule = "ule" => BELOW | SAME,
        Ugt = "ugt" => ABOVE,
        Uge = "uge" => ABOVE | SAME,
    }
}

predicates! {
    /// How `arith.cmpf` compares: given a NaN, `o` is false and `u` is true.
    FloatPredicate {
        False = "false" => 0,
        Oeq = "oeq" => SAME,
        Ogt = "ogt" => ABOVE,
        Oge = "oge" => ABOVE | SAME,
        Olt = "olt" => BELOW,
        Ole = "ole" => BELOW | SAME,
        One = "one" => BELOW | ABOVE,
        Ord = "ord" => !UNORDERED,
        Ueq = "ueq" => UNORDERED | SAME,
        Ugt = "ugt" => UNORDERED | ABOVE,
        Uge = "uge" => !BELOW,
        Ult = "ult" => UNORDERED | BELOW,
        Ule = "ule" => !ABOVE,
        Une = "une" => !SAME,
        Uno = "uno" => UNORDERED,
        True = "true" => u8::MAX,
    }
}

impl IntPredicate {
    const ORDERS: &[Option<Ordering>] = &[Some(Less), Some(Equal), Some(Greater)];

    /// Whether it orders its operands as unsigned.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Ult | Self::Ule | Self::Ugt | Self::Uge)
    }

    fn family(self) -> bool {
        self.is_unsigned()
    }
}

impl FloatPredicate {
    const ORDERS: &[Option<Ordering>] = &[Some(Less), Some(Equal), Some(Greater), None];

    fn family(self) -> bool {
        false
    }
}

define_op! {
    /// Compares integers, giving an `i1` for each lane.
    ///
    /// ```mlir
    /// func.func @example(%a: index, %b: index) -> index {
    ///   %less = arith.cmpi slt, %a, %b : index
    ///   %least = arith.select %less, %a, %b : index
    ///   return %least : index
    /// }
    /// ```
    pub struct CmpI = "arith.cmpi" [PURE, ELEMENTWISE, SPECULATABLE] {
        operands {
            /// The left side.
            lhs: Value,
            /// The right side.
            rhs: Value where same_as("lhs"),
        }
        attributes {
            /// `eq`, `ne`, `slt`, `sle`, `sgt`, `sge`, `ult`, `ule`, `ugt` or `uge`.
            predicate: IntPredicate,
        }
        results {
            /// An `i1`, or one for each lane.
            result: Value where Constraint::Derived("lhs", mask_for),
        }
        format "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)";
        constructor new(predicate: IntPredicate, lhs: Value, rhs: Value);
        interfaces { Canonicalize, Commutative, InferRange }
    }
}

impl Commutative for CmpI {
    fn is_commutative(&self) -> bool {
        self.predicate.swapped() == self.predicate
    }
}

impl CmpI {
    fn compute(&self, x: Operands<2>) -> Lanes {
        let is_signed = !self.predicate.is_unsigned();
        x.bits(|[a, b]| {
            let order = if is_signed { x.from.signed(a).cmp(&x.from.signed(b)) } else { a.cmp(&b) };
            self.predicate.holds(Some(order)).into()
        })
    }
}

impl Definition for CmpI {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(vec![mask_for(cx.ty(self.lhs))])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        Rules::of(module, op).elements(module.ty(self.lhs), Class::Integer)
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        if self.lhs == self.rhs {
            let holds = self.predicate.holds(Some(Equal));
            return attribute_of(module.ty(module.result(op)), &[holds.into()])
                .map(Folded::Constant);
        }
        lanewise::fold(module, op, [self.lhs, self.rhs], |x| self.compute(x))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        lanewise::eval(frame, [self.lhs, self.rhs], |x| self.compute(x))
    }
}

define_op! {
    /// Compares floats, giving an `i1` for each lane.
    pub struct CmpF = "arith.cmpf" [PURE, ELEMENTWISE, SPECULATABLE] {
        operands {
            /// The left side.
            lhs: Value,
            /// The right side.
            rhs: Value where same_as("lhs"),
        }
        attributes {
            /// `eq`, `ne`, `lt`, `le`, `gt` or `ge`, after `o` (false for NaN) or `u` (true for
            /// NaN); or `ord`, `uno`, `true` or `false`.
            predicate: FloatPredicate,
            /// What code generation may assume.
            fastmath: FastMath = FastMath::empty(),
        }
        results {
            /// An `i1`, or one for each lane.
            result: Value where Constraint::Derived("lhs", mask_for),
        }
        format "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)";
        constructor new(predicate: FloatPredicate, lhs: Value, rhs: Value);
        interfaces { Commutative }
    }
}

impl Commutative for CmpF {
    fn is_commutative(&self) -> bool {
        self.predicate.swapped() == self.predicate
    }
}

impl CmpF {
    fn compute(&self, x: Operands<2>) -> Lanes {
        x.bits(|[a, b]| self.predicate.holds(x.from.float(a).partial_cmp(&x.from.float(b))).into())
    }
}

impl Definition for CmpF {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(vec![mask_for(cx.ty(self.lhs))])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        Rules::of(module, op).elements(module.ty(self.lhs), Class::Float)
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        lanewise::fold(module, op, [self.lhs, self.rhs], |x| self.compute(x))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        lanewise::eval(frame, [self.lhs, self.rhs], |x| self.compute(x))
    }
}

fn mask_for(ty: Type) -> Type {
    with_element(ty, Type::int(1))
}

define_op! {
    /// Chooses between two values, as a whole or lane by lane.
    pub struct Select = "arith.select" [PURE, ELEMENTWISE, SPECULATABLE] {
        operands {
            /// An `i1`, or one for each lane.
            condition: Value,
            /// The result where the condition holds.
            on_true: Value,
            /// The result where it does not.
            on_false: Value where same_as("on_true"),
        }
        results {
            /// What was chosen.
            result: Value where same_as("on_true"),
        }
        constructor new(condition: Value, on_true: Value, on_false: Value);
        interfaces { Canonicalize, InferRange }
    }
}

impl Select {
    fn compute(x: Operands<3>) -> Lanes {
        x.bits(|[condition, on_true, on_false]| if condition == 0 { on_false } else { on_true })
    }

    fn choose(&self, condition: u64) -> Value {
        if condition == 0 { self.on_false } else { self.on_true }
    }
}

impl Definition for Select {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(vec![cx.ty(self.on_true)])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let ty = rules.result()?;
        match rules.ty(self.condition) {
            condition if condition == Type::int(1) || condition == mask_for(ty) => Ok(()),
            condition => {
                Err(rules.wrong_type(&format!("a condition of type {}", mask_for(ty)), condition))
            }
        }
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        let condition = if self.on_true == self.on_false {
            Some(1)
        } else {
            constant_splat(module, self.condition)
        };
        match condition {
            Some(condition) => Some(Folded::Value(self.choose(condition))),
            None => lanewise::fold(
                module,
                op,
                [self.condition, self.on_true, self.on_false],
                Select::compute,
            ),
        }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        if let [condition] = frame.lanes(self.condition)?[..] {
            let chosen: Datum = frame.get(self.choose(condition)).clone();
            return frame.finish(chosen);
        }
        lanewise::eval(frame, [self.condition, self.on_true, self.on_false], Select::compute)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let tokens = parser.tokens()?;
        let written = parser.optional_dictionary()?;
        let first = parser.type_after(":")?;
        let (condition, ty) =
            if parser.eat(",") { (first, parser.ty()?) } else { (Type::int(1), first) };
        let operands = parser.all_typed(&tokens, &[condition, ty, ty])?;
        state(Select::new(operands[0], operands[1], operands[2]), &[ty], written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.enclosed(" ", &[self.condition, self.on_true, self.on_false], "");
        printer.dictionary(&[]);
        if printer.module().ty(self.condition) == Type::int(1) {
            printer.result_after(" : ");
        } else {
            printer.type_after(" : ", self.condition);
            printer.result_after(", ");
        }
    }
}
