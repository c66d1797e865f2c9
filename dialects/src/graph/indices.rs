//! Indices that may be out of range: what can be told of them early, and what a run says.

use rt_ir::eval::Frame;
use rt_ir::infer::{Dim, Inference, describe_op, describe_value, inputs_behind, model_name};
use rt_ir::{Expr, Module, Op, Result, Type, Value};
use rt_runtime::DType;

use super::{Cast, Gather, Range, Scatter, known, rules};

/// How many ops may lie between a range and its use as indices.
const MAX_DEPTH: usize = 6;

/// A position with more axes than this is given as one number.
const MAX_SHOWN_AXES: usize = 8;

/// The words for a gather or a scatter whose indices a run must check.
#[derive(Clone, Debug)]
pub struct IndexCheck {
    subject: String,
    /// The axis that is indexed, as in "axis 0 of weight `words`".
    axis: String,
    source: Source,
}

/// Where the indices come from.
#[derive(Clone, Debug)]
enum Source {
    /// They are the input of this name.
    Input(String),
    /// They are computed from it.
    Computed(String),
    Other,
}

impl IndexCheck {
    /// The words for `op`, if it takes indices.
    pub fn of(module: &Module, op: Op) -> Option<IndexCheck> {
        let (table, mut indices, axis) = match (module.view(op), module.view(op)) {
            (Some(Gather { input, indices, axis }), _) => (input, indices, axis),
            (_, Some(Scatter { input, indices, .. })) => (input, indices, 0),
            _ => return None,
        };
        while let Some(maker) = module.defining_op(indices) {
            match module
                .view::<Cast>(maker)
                .map(|cast| cast.input)
                .or(known::reshaped(module, maker))
            {
                Some(input)
                    if module.is::<Cast>(maker)
                        || known::have_same_shape(module, input, indices) =>
                {
                    indices = input;
                }
                _ => break,
            }
        }
        let source = match inputs_behind(module, indices).first() {
            Some(&input) if input == indices => Source::Input(model_name(module, input)),
            Some(&input) => Source::Computed(model_name(module, input)),
            None => Source::Other,
        };
        // An importer's own tables mean nothing to the user.
        let is_internal = module.defining_op(table).is_some_and(|maker| {
            module.constant(table).is_none()
                && !module.location(op).node_names().is_empty()
                && module.location(maker).kind() == module.location(op).kind()
        });
        let axis = if is_internal {
            "an axis of its data".to_owned()
        } else {
            format!("axis {axis} of {}", describe_value(module, table))
        };
        Some(IndexCheck { subject: describe_op(module, op), axis, source })
    }

    /// What the model's input must hold, if the indices are that input. `extent` is the axis's.
    pub fn rule(&self, extent: Expr) -> Option<String> {
        let Source::Input(name) = &self.source else { return None };
        Some(format!("`{name}` must hold indices into {}, whose size is {extent}", self.axis))
    }

    /// The shape in which a message gives the position of a bad one among indices of `shape`.
    pub fn position_shape<T: Copy + std::iter::Product>(shape: &[T]) -> Vec<T> {
        if shape.len() > MAX_SHOWN_AXES {
            vec![shape.iter().copied().product()]
        } else {
            shape.to_vec()
        }
    }

    /// The message, with a gap for the axis's extent, one for the index, and one for each of the
    /// `axes` numbers of its position.
    pub fn message(&self, axes: usize) -> String {
        let text = |text: &str| text.replace('{', "{{");
        let (subject, axis) = (text(&self.subject), text(&self.axis));
        let at = if axes == 0 {
            String::new()
        } else {
            format!(" at [{}]", vec!["{}"; axes].join(", "))
        };
        let reads = format!("{subject} indexes {axis}, whose size is {{}}, with {{}}");
        match &self.source {
            Source::Input(name) => {
                format!(
                    "`{}` must hold indices into {axis}, whose size is {{}}; it has {{}}{at} ({subject})",
                    text(name)
                )
            }
            Source::Computed(name) => {
                format!("{reads}{at} of the indices that come from `{}`", text(name))
            }
            Source::Other if axes == 0 => reads,
            Source::Other => format!("{reads}{at} of the indices"),
        }
    }
}

/// Checks that the `indices` of a running gather or scatter lie within `axis` of `input`. That holds
/// even if the slices that they name are empty.
pub(super) fn check_range(frame: &Frame, input: Value, axis: i64, indices: Value) -> Result<()> {
    let (shape, tensor) = (frame.tensor(input)?.shape(), frame.tensor(indices)?);
    // The op's type rule reports an axis that the input lacks.
    let Some(axis) = rules::position(axis, shape.len()) else { return Ok(()) };
    let (extent, all) = (shape[axis], super::numbers::ints(tensor));
    let valid = -(extent as i128)..extent as i128;
    let Some(mut position) = all.iter().position(|index| !valid.contains(index)) else {
        return Ok(());
    };
    let mut values = vec![extent as i64, all[position] as i64];
    let shape = IndexCheck::position_shape(tensor.shape());
    for &size in shape.iter().rev() {
        values.insert(2, (position % size) as i64);
        position /= size;
    }
    let check = IndexCheck::of(frame.module(), frame.op()).expect("it takes indices");
    Err(frame.error(rt_runtime::fill_message(&check.message(shape.len()), &values)))
}

/// One more than the greatest of `indices`, or 0 if there are none, if they count up in steps of 1
/// from a number that is not negative. Positions do.
pub(super) fn end_of_range(cx: &mut Inference, mut indices: Value) -> Option<Dim> {
    let module = cx.module();
    for _ in 0..MAX_DEPTH {
        let op = module.defining_op(indices)?;
        indices = match (module.view(op), module.view(op)) {
            (Some(Range { start, limit, step }), _) => {
                let [start, limit, step] =
                    [start, limit, step].map(|it| cx.ints(it)?.first().copied());
                let (start, limit) = (start?, limit?);
                if step?.expr() != Expr::ONE || !start.is_never_negative() {
                    return None;
                }
                let is_filled = (limit.expr() - start).minimum(1).maximum(0);
                let end = if start.expr() == Expr::ZERO {
                    limit.expr()
                } else {
                    limit.expr() * is_filled
                };
                return Some(
                    cx.derive(end, &[limit, start], || format!("the indices end at {end}")),
                );
            }
            (_, Some(Cast { input, to })) if to == Type::from(DType::I64) => input,
            _ => known::reshaped(module, op)?,
        };
    }
    None
}
