//! Moving lanes within and between vectors.

use rt_ir::definition::Folded;
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::infer::Inference;
use rt_ir::{Definition, Module, Op, Result, Type, Value, define_op};

use super::{Broadcast, result_lanes};
use crate::fields::IntArray;
use crate::support::lanewise::scalar;
use crate::support::rules::Rules;
use crate::support::scalar::{Scalar, attribute_of, constant_lanes};

/// The position that upstream uses for a lane whose value does not matter.
const ANY_LANE: i64 = -1;

define_op! {
    /// One lane of a vector.
    ///
    /// ```mlir
    /// func.func @example(%x: vector<4xf32>, %i: index) -> vector<4xf32> {
    ///   %lane = vector.extract %x[%i] : f32 from vector<4xf32>
    ///   %y = vector.insert %lane, %x [0] : f32 into vector<4xf32>
    ///   return %y : vector<4xf32>
    /// }
    /// ```
    pub struct Extract = "vector.extract" [PURE] {
        operands {
            /// The vector.
            source: Value,
            /// The lane, if it is not static.
            dynamic_position: Vec<Value> where INDEX,
        }
        attributes {
            /// The lane.
            static_position: IntArray,
        }
        results {
            /// The lane.
            result: Value where element_of("source"),
        }
        format "$source `` mixed($dynamic_position, $static_position) attr-dict `:` type($result) \
                `from` type($source)";
    }
}

impl Definition for Extract {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_position(rules, self.source, &self.dynamic_position, &self.static_position)
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        let ty = module.ty(module.result(op));
        if let Some(Broadcast { source }) = module.producer(self.source) {
            return if module.ty(source) == ty { Some(Folded::Value(source)) } else { None };
        }
        let lane = usize::try_from(self.static_position.0[0]).ok()?;
        attribute_of(ty, &[constant_lanes(module, self.source)?[lane]]).map(Folded::Constant)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let lane = position(frame, self.source, &self.dynamic_position, &self.static_position)?;
        let bits = frame.lanes(self.source)?[lane..=lane].into();
        frame.finish(Datum::Lanes(bits))
    }
}

define_op! {
    /// A vector with one lane replaced.
    pub struct Insert = "vector.insert" [PURE] {
        operands {
            /// The new scalar.
            value: Value where element_of("destination"),
            /// The other lanes.
            destination: Value,
            /// The lane, if it is not static.
            dynamic_position: Vec<Value> where INDEX,
        }
        attributes {
            /// The lane.
            static_position: IntArray,
        }
        results {
            /// The changed vector.
            result: Value where same_as("destination"),
        }
        format "$value `,` $destination mixed($dynamic_position, $static_position) attr-dict `:` \
                type($value) `into` type($destination)";
    }
}

impl Definition for Insert {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_position(rules, self.destination, &self.dynamic_position, &self.static_position)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let lane =
            position(frame, self.destination, &self.dynamic_position, &self.static_position)?;
        let mut lanes = frame.lanes(self.destination)?.clone();
        lanes[lane] = frame.scalar(self.value)?;
        frame.finish(Datum::Lanes(lanes))
    }
}

fn verify_position(
    rules: Rules,
    vector: Value,
    dynamic: &[Value],
    entries: &IntArray,
) -> Result<()> {
    let lanes = rules.vector(rules.ty(vector))?;
    match entries.0[..] {
        [] | [ANY_LANE] => Err(rules.unsupported("without a definite lane")),
        [IntArray::DYNAMIC] => rules.indices("positions", dynamic, 1),
        [lane] if (0..lanes).contains(&lane) => rules.indices("positions", dynamic, 0),
        _ => Err(rules.error(format!("needs one position below {lanes}"))),
    }
}

fn position(frame: &Frame, vector: Value, dynamic: &[Value], entries: &IntArray) -> Result<usize> {
    let lane = dynamic.first().map_or(Ok(entries.0[0] as u64), |&lane| frame.scalar(lane))?;
    match frame.lanes(vector)?.len() {
        lanes if lane < lanes as u64 => Ok(lane as usize),
        lanes => Err(frame.error(format!("a vector of {lanes} lanes has no lane {}", lane as i64))),
    }
}

define_op! {
    /// Any choice of lanes from two vectors.
    ///
    /// ```mlir
    /// func.func @interleave(%a: vector<2xf32>, %b: vector<2xf32>) -> vector<4xf32> {
    ///   %both = vector.shuffle %a, %b [0, 2, 1, 3] : vector<2xf32>, vector<2xf32>
    ///   return %both : vector<4xf32>
    /// }
    /// ```
    pub struct Shuffle = "vector.shuffle" [PURE, SPECULATABLE] {
        operands {
            /// The lanes numbered from 0.
            first: Value,
            /// The lanes numbered after those.
            second: Value,
        }
        attributes {
            /// The source of each lane of the result, or -1 if it does not matter.
            mask: IntArray,
        }
        results {
            /// One lane for each position.
            result: Value,
        }
        format "$first `,` $second $mask attr-dict `:` type($first) `,` type($second)";
    }
}

impl Shuffle {
    /// The lanes of `first` and `second` that `mask` names.
    pub fn new(first: Value, second: Value, mask: Vec<i64>) -> Shuffle {
        Shuffle { first, second, mask: IntArray(mask) }
    }

    fn result(&self, first: Type) -> Type {
        Type::vector(self.mask.0.len() as i64, first.element())
    }
}

impl Definition for Shuffle {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(vec![self.result(cx.ty(self.first))])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let (first, second) = (rules.ty(self.first), rules.ty(self.second));
        let lanes = rules.vector(first)? + rules.vector(second)?;
        rules.require(first.element() == second.element(), || {
            format!("cannot mix {first} and {second}")
        })?;
        let in_range = self.mask.0.iter().all(|lane| (ANY_LANE..lanes).contains(lane));
        rules.require(in_range, || format!("needs positions below {lanes}"))?;
        rules.vector(rules.result()?)?;
        rules.gives(self.result(first))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let both = [&frame.lanes(self.first)?[..], frame.lanes(self.second)?].concat();
        let lanes = self.mask.0.iter().map(|&lane| both.get(lane as usize).copied().unwrap_or(0));
        frame.finish(Datum::Lanes(lanes.collect()))
    }
}

define_op! {
    /// The bits of a vector, cut into lanes of another width. Lane 0 holds the lowest bits.
    pub struct BitCast = "vector.bitcast" [PURE, SPECULATABLE] {
        operands {
            /// A vector with as many bits as the result.
            source: Value,
        }
        results {
            /// The same bits.
            result: Value,
        }
        format "$source attr-dict `:` type($source) `to` type($result)";
    }
}

impl Definition for BitCast {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let bits = |ty: Type| {
            let element = Scalar::of(ty).ok_or_else(|| rules.unsupported(format!("on {ty}")))?;
            Ok(rules.vector(ty)? * i64::from(element.width()))
        };
        let (from, to) = (rules.ty(self.source), rules.result()?);
        let (before, after): (Result<i64>, Result<i64>) = (bits(from), bits(to));
        rules.require(before? == after?, || format!("cannot make a {to} of the bits of a {from}"))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let from = scalar(frame, self.source)?.width() as usize;
        let to = scalar(frame, frame.module().result(frame.op()))?.width() as usize;
        let source = frame.lanes(self.source)?;
        let bit = |position: usize| source[position / from] >> (position % from) & 1;
        let lane =
            |lane: usize| (0..to).map(|position| bit(lane * to + position) << position).sum();
        let lanes = (0..result_lanes(frame)).map(lane).collect();
        frame.finish(Datum::Lanes(lanes))
    }
}
