//! Ops that give a tensor another shape, and leave its elements in their order.

use rt_ir::definition::Folded;
use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation, shape_text};
use rt_ir::interfaces::Canonicalize;
use rt_ir::{Definition, Expr, Module, Op, Result, Type, Value, define_op};

use super::numbers::run;
use super::rules::{self, Elements, fail, grouped};

const COMPUTED_ZERO: &str = "a computed 0 would copy the input's extent, which code for any size \
                             cannot do; compile for these shapes instead";

define_op! {
    /// Gives a tensor any shape that has as many elements.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<2x3x4xf32>) -> tensor<2x12xf32> {
    ///   %shape = graph.constant dense<[2, -1]> : tensor<2xi64>
    ///   %y = graph.reshape %x, %shape : tensor<2x12xf32>
    ///   return %y : tensor<2x12xf32>
    /// }
    /// ```
    pub struct Reshape = "graph.reshape" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to reshape.
            input: Value,
            /// The new extents, a list of integers. One may be -1, to be worked out.
            shape: Value,
        }
        attributes {
            /// Lets a 0 in `shape` stand for the input's extent at that position.
            copy_zeros: bool = false,
        }
        constructor new(input: Value, shape: Value);
        interfaces { Canonicalize }
    }
}

impl Reshape {
    fn dims(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let target = self.target(cx)?;
        if let Some(input) = cx.dims(self.input) {
            cx.hint_regrouping(&input, &target);
        }
        Some(target)
    }

    fn target(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        rules::element(cx, &[self.shape], Elements::Integers).ok()?;
        let asked = rules::list(cx, self.shape, "shape")?;
        let input = cx.dims(self.input);
        let mut target = self.resolve(cx, &asked, input.as_deref())?;
        let open = asked.iter().position(|dim| dim.as_constant() == Some(-1));
        let Some(input) = input else {
            open.inspect(|&open| target[open] = Dim::UNKNOWN);
            return Some(target);
        };

        let total = rules::product(cx, &input);
        let given = target.iter().enumerate().filter(|&(axis, _)| Some(axis) != open);
        let given = rules::product(cx, &given.map(|(_, &dim)| dim).collect::<Vec<_>>());
        let (from, to) = (shape_text(&input), shape_text(&target));
        let problem = match open {
            None if cx.require(given.expr(), Relation::Equals, total.expr()) => {
                return Some(target);
            }
            None => format!("{given} vs {total} elements"),
            // A -1 must not absorb an extent that an earlier fault made negative.
            Some(open) if total.as_constant().is_some_and(|count| count < 0) => {
                target[open] = Dim::UNKNOWN;
                format!("{given} vs {total} elements")
            }
            Some(open) => {
                let rest = total.expr().floor_div(given);
                let divides = cx.require(given.expr(), Relation::AtLeast, Expr::ONE)
                    && cx.require(rest * given, Relation::Equals, total.expr());
                let how =
                    || format!("-1 stands for {} / {} = {rest}", grouped(total), grouped(given));
                if divides {
                    target[open] = cx.derive(rest, &[total, given], how);
                    return Some(target);
                }
                target[open] = Dim::UNKNOWN;
                format!("{given} does not divide {total}")
            }
        };
        let fault =
            Fault::new("shape::reshape", format!("cannot make {to} from {from}: {problem}"))
                .at_operand(self.input, format!("this has {total} elements"))
                .at_operand(self.shape, format!("this asks for {to}"));
        cx.report(fault.because([total, given]));
        Some(target)
    }

    /// `asked`, with the input's extents in place of the zeros that stand for them.
    fn resolve(
        &self,
        cx: &mut Inference,
        asked: &[Dim],
        input: Option<&[Dim]>,
    ) -> Option<Vec<Dim>> {
        let refuse = |cx: &mut Inference, dim: Dim, problem: &str| {
            let predicate = format!("cannot make the shape {}", shape_text(asked));
            let fault = Fault::new("shape::argument", predicate).at_operand(self.shape, problem);
            fail(cx, fault.because([dim]))
        };
        let mut has_open_axis = false;
        let extent = |(axis, &dim): (usize, &Dim)| {
            let copied = input.map_or(Some(Dim::UNKNOWN), |input| input.get(axis).copied());
            match dim.as_constant() {
                Some(..-1) => refuse(cx, dim, "the only negative extent allowed is -1"),
                Some(-1) if std::mem::replace(&mut has_open_axis, true) => {
                    refuse(cx, dim, "only one extent may be -1")
                }
                Some(0) if self.copy_zeros => {
                    copied.or_else(|| refuse(cx, dim, "a 0 copies an axis that the input lacks"))
                }
                // A computed extent is taken at its word, so it must not turn out to copy another.
                None if self.copy_zeros && copied.is_some_and(|it| it.expr() != dim.expr()) => {
                    let least = copied?.expr().minimum(1);
                    cx.assume(dim.expr(), Relation::AtLeast, least, COMPUTED_ZERO);
                    Some(dim)
                }
                _ => Some(dim),
            }
        };
        asked.iter().enumerate().map(extent).collect()
    }
}

define_op! {
    /// Makes a matrix: the axes before `axis` become its rows, and the rest its columns.
    pub struct Flatten = "graph.flatten" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to flatten.
            input: Value,
        }
        attributes {
            /// The first axis of the columns. It may equal the rank.
            axis: i64,
        }
        constructor new(input: Value, axis: i64);
        interfaces { Canonicalize }
    }
}

impl Flatten {
    fn dims(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let Some(dims) = cx.dims(self.input) else { return Some(vec![Dim::UNKNOWN; 2]) };
        let rank = dims.len();
        let axis = if self.axis == rank as i64 { rank } else { rules::axis(cx, self.axis, rank)? };
        let matrix = vec![rules::product(cx, &dims[..axis]), rules::product(cx, &dims[axis..])];
        cx.hint_regrouping(&dims, &matrix);
        Some(matrix)
    }
}

define_op! {
    /// Removes axes of extent 1.
    pub struct Squeeze = "graph.squeeze" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to squeeze.
            input: Value,
        }
        attributes {
            /// The axes to remove; by default, all of extent 1.
            axes: Vec<i64> = Vec::new(),
        }
        constructor new(input: Value);
        interfaces { Canonicalize }
    }
}

impl Squeeze {
    fn dims(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let mut dims = cx.dims(self.input)?;
        if self.axes.is_empty() {
            // If an extent may or may not be 1, so does the rank depend on the run.
            let is_one = |dim: &Dim| Relation::Equals.holds(dim.expr(), Expr::ONE);
            let is_decided = dims.iter().all(|dim| is_one(dim).is_some());
            dims.retain(|dim| is_one(dim) == Some(false));
            return if is_decided { Some(dims) } else { None };
        }
        let axes = rules::axes(cx, "axes", &self.axes, dims.len())?;
        let mut stubborn = axes.iter().map(|&axis| (axis, dims[axis]));
        if let Some((axis, dim)) =
            stubborn.find(|&(_, dim)| rules::unify(cx, dim, Dim::ONE).is_none())
        {
            let predicate = format!("cannot remove axis {axis}, whose extent is {dim} and not 1");
            let fault = Fault::new("shape::squeeze", predicate)
                .at_operand(self.input, format!("this is {}", shape_text(&dims)));
            cx.report(fault.because([dim]));
        }
        Some((0..dims.len()).filter(|axis| !axes.contains(axis)).map(|axis| dims[axis]).collect())
    }
}

define_op! {
    /// Inserts axes of extent 1.
    pub struct Unsqueeze = "graph.unsqueeze" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to extend.
            input: Value,
        }
        attributes {
            /// Where the new axes are in the result.
            axes: Vec<i64>,
        }
        constructor new(input: Value, axes: Vec<i64>);
        interfaces { Canonicalize }
    }
}

impl Unsqueeze {
    fn dims(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let mut dims = cx.dims(self.input)?;
        let mut axes = rules::axes(cx, "axes", &self.axes, dims.len() + self.axes.len())?;
        axes.sort_unstable();
        axes.into_iter().for_each(|axis| dims.insert(axis, Dim::ONE));
        Some(dims)
    }
}

/// Defines ops that differ only in how their `dims` method finds the new shape.
macro_rules! define_reshapes {
    ($($op:ty),*) => {$(
        impl Definition for $op {
            fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
                let element = rules::element(cx, &[self.input], Elements::Any)?;
                let dims = self.dims(cx);
                let ty = cx.tensor(dims, element);
                cx.follow(|cx, _| cx.ints(self.input));
                Ok(vec![ty])
            }

            fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
                rules::fold_if_same_type(module, op, self.input)
            }

            fn eval(&self, frame: &mut Frame) -> Result<Flow> {
                run(frame, self, |frame, output| {
                    Ok(output.blob(frame.tensor(self.input)?.data().clone()))
                })
            }
        }
    )*};
}

define_reshapes!(Reshape, Flatten, Squeeze, Unsqueeze);
