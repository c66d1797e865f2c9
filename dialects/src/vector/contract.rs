//! A dot product in each lane, which is the one use that we have for a second dimension.

use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    AffineMap, Attribute, AttributeKind, Definition, Module, Op, OpState, Result, Type, Value,
    define_op,
};

use rt_runtime::DType;

use super::Combiner;
use crate::fields::with_payload;
use crate::support::lanewise::scalar;
use crate::support::rules::{Class, Rules};
use crate::support::scalar::lane_count;
use crate::support::syntax::{Parse, Print, state};

const ITERATOR_TYPE: &str = "#vector.iterator_type";

define_op! {
    /// The same lanes in the same order, under another shape.
    pub struct ShapeCast = "vector.shape_cast" [PURE, SPECULATABLE] {
        operands {
            /// A vector of one dimension.
            source: Value,
        }
        results {
            /// The same lanes.
            result: Value,
        }
        format "$source attr-dict `:` type($source) `to` type($result)";
    }
}

impl Definition for ShapeCast {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let (from, to) = (rules.ty(self.source), rules.result()?);
        let lanes = rules.vector(from)? as usize;
        let fits = to.shape().is_some() && lane_count(to) == Some(lanes);
        rules.require(fits && from.element() == to.element(), || {
            format!("cannot make a {to} of the lanes of a {from}")
        })
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        frame.finish(frame.get(self.source).clone())
    }
}

define_op! {
    /// Adds to each lane of `acc` the products of that row of `lhs` and `rhs`, which are integers
    /// or `f32`. It is one instruction if the rows are widened bytes or halves that fill a lane.
    ///
    /// ```mlir
    /// func.func @example(%a: vector<8xi32>, %acc: vector<2xi32>) -> vector<2xi32> {
    ///   %rows = vector.shape_cast %a : vector<8xi32> to vector<2x4xi32>
    ///   %squares = vector.contract {
    ///     indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>,
    ///                      affine_map<(d0, d1) -> (d0)>],
    ///     iterator_types = ["parallel", "reduction"], kind = #vector.kind<add>
    ///   } %rows, %rows, %acc : vector<2x4xi32>, vector<2x4xi32> into vector<2xi32>
    ///   return %squares : vector<2xi32>
    /// }
    /// ```
    pub struct Contract = "vector.contract" [PURE, SPECULATABLE] {
        operands {
            /// One row for each lane.
            lhs: Value,
            /// The other factors, with the same type.
            rhs: Value,
            /// What to add to.
            acc: Value,
        }
        attributes {
            /// As in the example.
            indexing_maps: Attribute,
            /// As in the example.
            iterator_types: Attribute,
            /// `add`.
            kind: Combiner = Combiner::Add,
        }
    }
}

impl Contract {
    /// `acc` plus the dot product of each row of `lhs` with that of `rhs`.
    pub fn rows(lhs: Value, rhs: Value, acc: Value) -> Contract {
        let map = |rank| Attribute::new(AttributeKind::AffineMap(AffineMap::selecting(2, 0..rank)));
        let iterator = |name| with_payload(ITERATOR_TYPE, name);
        let indexing_maps = array([2, 2, 1].map(map));
        let iterator_types = array(["parallel", "reduction"].map(iterator));
        Contract { lhs, rhs, acc, indexing_maps, iterator_types, kind: Combiner::Add }
    }
}

impl Definition for Contract {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let (rows, acc) = (rules.ty(self.lhs), rules.ty(self.acc));
        let lanes = rules.vector(acc)?;
        let known = Contract::rows(self.lhs, self.rhs, self.acc);
        let is_known = (self.indexing_maps, self.iterator_types, self.kind)
            == (known.indexing_maps, known.iterator_types, known.kind)
            && (Class::Integer.holds(acc.element()) || acc.element().dtype() == Some(DType::F32))
            && rows.element() == acc.element();
        if !is_known {
            return Err(
                rules.unsupported("except as a dot product of integers or f32 in each lane")
            );
        }
        let has_rows = matches!(rows.shape(), Some(&[count, _]) if count == lanes.into());
        rules.require(has_rows && lane_count(rows).is_some(), || {
            format!("needs a row for each lane of its {acc}, and has a {rows}")
        })?;
        rules.has_type("a second factor", self.rhs, rows)?;
        rules.gives(acc)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let element = scalar(frame, self.acc)?;
        let (lhs, rhs, acc) =
            (frame.lanes(self.lhs)?, frame.lanes(self.rhs)?, frame.lanes(self.acc)?);
        let is_float = frame.module().ty(self.acc).element().is_float();
        let length = lhs.len() / acc.len();
        let rows = lhs.chunks(length).zip(rhs.chunks(length));
        let lanes = rows.zip(acc).map(|((lhs, rhs), &start)| {
            if is_float {
                let float = |bits: u64| f32::from_bits(bits as u32);
                let products = lhs.iter().zip(rhs).map(|(&a, &b)| float(a) * float(b));
                return u64::from(products.fold(float(start), |sum, next| sum + next).to_bits());
            }
            let products = lhs.iter().zip(rhs).map(|(a, b)| a.wrapping_mul(*b));
            element.wrap(products.fold(start, u64::wrapping_add))
        });
        frame.finish(Datum::Lanes(lanes.collect()))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let mut form = parser.optional_dictionary()?;
        if let Some(names) = form.get("iterator_types") {
            let parse = |name: Attribute| Some(with_payload(ITERATOR_TYPE, &name.as_string()?));
            form = form.with("iterator_types", respell(names, parse));
        }
        let tokens = parser.tokens()?;
        let written = parser.optional_dictionary()?;
        let types: [Type; 3] =
            [parser.type_after(":")?, parser.type_after(",")?, parser.type_after("into")?];
        let operands = parser.all_typed(&tokens, &types)?;
        let mut state =
            state(Contract::rows(operands[0], operands[1], operands[2]), &types[2..], written)?;
        state.add_attributes(form);
        Ok(state)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let name = |kind| crate::fields::payload(kind, ITERATOR_TYPE).map(Attribute::string);
        let form = printer.module().properties(printer.op());
        printer
            .optional_dictionary(form.with("iterator_types", respell(self.iterator_types, name)));
        printer.enclosed(" ", &[self.lhs, self.rhs, self.acc], "");
        printer.dictionary(&["indexing_maps", "iterator_types", "kind"]);
        printer.text(" : ");
        printer.types_of([self.lhs, self.rhs]);
        printer.result_after(" into ");
    }
}

fn array(items: impl Into<Vec<Attribute>>) -> Attribute {
    Attribute::new(AttributeKind::Array(items.into()))
}

/// The custom syntax writes iterator types as strings, and the generic one as attributes.
fn respell(list: Attribute, item: impl Fn(Attribute) -> Option<Attribute>) -> Attribute {
    let AttributeKind::Array(items) = list.kind() else { return list };
    array(items.iter().map(|&old| item(old).unwrap_or(old)).collect::<Vec<_>>())
}
