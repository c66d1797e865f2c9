//! Joining tensors.

use rt_ir::definition::Folded;
use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, shape_text};
use rt_ir::{Definition, Module, Op, Result, Type, Value, define_op};

use super::numbers::{count, run};
use super::rules::{self, Elements, bad_rank, fail};

define_op! {
    /// Joins tensors along one axis. They must agree on all the others.
    pub struct Concat = "graph.concat" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The parts, in order.
            inputs: Vec<Value>,
        }
        attributes {
            /// The axis to join along.
            axis: i64,
        }
        constructor new(inputs: Vec<Value>, axis: i64);
    }
}

impl Concat {
    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let ranked = |&input: &Value| Some((input, cx.dims(input)?));
        let parts: Vec<(Value, Vec<Dim>)> = self.inputs.iter().filter_map(ranked).collect();
        let (first, first_dims) = parts.first()?;
        let blame_first =
            |fault: Fault| fault.at_operand(*first, format!("this is {}", shape_text(first_dims)));
        let rank = first_dims.len();
        if let Some((part, dims)) = parts.iter().find(|(_, dims)| dims.len() != rank) {
            return fail(cx, blame_first(bad_rank(*part, dims, "next part", rank)));
        }
        let joined = rules::axis(cx, self.axis, rank)?;

        let (mut shape, mut clashes) = (first_dims.clone(), Vec::new());
        for axis in (0..rank).filter(|&axis| axis != joined) {
            for (part, dims) in &parts[1..] {
                let Some(agreed) = rules::unify(cx, shape[axis], dims[axis]) else {
                    clashes.push((axis, *part, dims, [shape[axis], dims[axis]]));
                    shape[axis] = Dim::UNKNOWN;
                    break;
                };
                shape[axis] = agreed;
            }
        }
        if let Some(&(axis, part, dims, [a, b])) = clashes.first() {
            let predicate =
                format!("joins along axis {joined}, but axis {axis} differs: {a} vs {b}");
            let fault = blame_first(Fault::new("shape::concat", predicate))
                .at_operand(part, format!("this is {}", shape_text(dims)));
            cx.report(fault.because(clashes.iter().flat_map(|clash| clash.3)));
        }
        let lengths: Vec<Dim> = parts.iter().map(|(_, dims)| dims[joined]).collect();
        let is_complete = parts.len() == self.inputs.len();
        shape[joined] = if is_complete { rules::sum(cx, &lengths) } else { Dim::UNKNOWN };
        Some(shape)
    }

    /// The runs of `parts` in the order in which a result of shape `shape` holds them.
    fn interleave<'a, T>(&self, shape: &[usize], parts: &[&'a [T]]) -> Vec<&'a [T]> {
        let axis = rules::position(self.axis, shape.len()).expect("the rule checked");
        let rows = count(&shape[..axis]);
        let run = |part: &'a [T], row| &part[row * (part.len() / rows)..][..part.len() / rows];
        (0..rows).flat_map(|row| parts.iter().map(move |part| run(part, row))).collect()
    }
}

impl Definition for Concat {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &self.inputs, Elements::Any)?;
        let shape = self.shape(cx);
        let ty = cx.tensor(shape, element);
        cx.follow(|cx, shape| {
            let parts =
                self.inputs.iter().map(|&part| cx.ints(part)).collect::<Option<Vec<_>>>()?;
            let parts: Vec<&[Dim]> = parts.iter().map(Vec::as_slice).collect();
            Some(self.interleave(shape, &parts).concat())
        });
        Ok(vec![ty])
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        let &[only] = self.inputs.as_slice() else { return None };
        rules::fold_if_same_type(module, op, only)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let parts = self.inputs.iter().map(|&part| Ok(&frame.tensor(part)?.data()[..]));
            Ok(output.bytes(self.interleave(&output.shape, &parts.collect::<Result<Vec<_>>>()?)))
        })
    }
}
