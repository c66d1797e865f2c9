//! Advice for arrays that contradict what a model declares. One line of help covers all that is
//! wrong with them: their element types, the order of their axes, a missing batch, and their sizes.

use rt_dialects::graph::CommonLayouts;
use rt_ir::interfaces::{Layouts, Likelihood};
use rt_ir::{Advice, Expr, Fix, InputChange};
use rt_runtime::{Extent, Port, Signature, Tensor};

use super::elements::{self, Quantization};
use super::shape_of;
use crate::original::{Original, Trial};

/// An axis of at most this size is taken for the channels of an image, which no resizing mends.
const MAX_CHANNELS: usize = 4;

pub(crate) struct Mismatch<'a> {
    pub signature: &'a Signature,
    pub quantizations: &'a [Option<Quantization>],
    pub original: Option<&'a Original>,
    pub arrays: &'a [Tensor],
}

/// What has been found so far.
#[derive(Default)]
struct Findings {
    /// One for each input, which may change nothing.
    changes: Vec<InputChange>,
    /// Clauses that lead up to the fix.
    reasons: Vec<String>,
    /// Lines that stand on their own.
    notes: Vec<String>,
    has_no_fix: bool,
}

impl Mismatch<'_> {
    pub fn advice(&self) -> Vec<Advice> {
        let mut found = Findings::default();
        for (position, (port, array)) in self.signature.inputs.iter().zip(self.arrays).enumerate() {
            let mut change = self.arrange(port, array, &mut found);
            if port.dtype != array.dtype() {
                let verdict = elements::judge(
                    port,
                    self.quantizations.get(position).copied().flatten(),
                    array,
                );
                found.has_no_fix |= verdict.conversion.is_none();
                found.notes.extend(verdict.notes);
                change.conversion = verdict.conversion;
            }
            change.is_array = true;
            found.changes.push(change);
        }
        self.agree_on_symbols(&mut found);
        let verdict = self.confirm(&mut found);

        let mut advice: Vec<Advice> = found.notes.iter().map(Advice::from).collect();
        let mut fixes = Vec::from_iter(self.with_symbolic_batch());
        found.reasons.dedup();
        found.changes.retain(|it| {
            it.shape != it.given || it.conversion.is_some() || it.transposition().is_some()
        });
        let reasons = found.reasons.join(", and ");
        if !found.has_no_fix && !found.changes.is_empty() {
            let before = if reasons.is_empty() {
                "convert the elements: with ".to_owned()
            } else {
                format!("{reasons}: with ")
            };
            fixes.push(Advice::new(before, Fix::Inputs(found.changes), verdict));
        } else if !reasons.is_empty() {
            advice.push(reasons.into());
        }
        fixes.extend(self.for_these_shapes());
        fixes.iter_mut().skip(1).for_each(Advice::make_alternative);
        advice.extend(fixes);
        advice
    }

    /// The change to the shape of `array` that makes it fit `port`.
    fn arrange(&self, port: &Port, array: &Tensor, found: &mut Findings) -> InputChange {
        let given = shape_of(array);
        let unchanged = InputChange::new(&port.name, &given, &given);
        let Some(extents) = port.shape.as_deref().filter(|_| !port.allows(array.shape())) else {
            return unchanged;
        };
        if array.element_count() == 0
            && let Some(shape) = self.empty_shape(extents)
        {
            found.reasons.push("an empty array needs all the axes too".to_owned());
            return InputChange::new(&port.name, &given, &shape);
        }

        let declared: Vec<Expr> =
            extents.iter().map(fixed_size).map(|it| it.map_or(Expr::UNKNOWN, size)).collect();
        let layouts = CommonLayouts.input_layouts(&given, Some(&declared), false);
        if let Some(layout) = layouts.iter().find(|it| it.likelihood == Likelihood::Declared) {
            found.reasons.push(layout.reason.clone());
            return InputChange::rearranged(&port.name, &given, &layout.axes);
        }

        let mut starts = vec![(unchanged.clone(), None)];
        for layout in layouts.iter().filter(|it| it.likelihood == Likelihood::Common) {
            starts.push((
                InputChange::rearranged(&port.name, &given, &layout.axes),
                Some(&layout.reason),
            ));
        }
        starts.retain(|(change, _)| change.shape.len() == extents.len());
        for (mut change, reason) in starts.iter().cloned() {
            let Some(size_reasons) = resize(&mut change, extents) else { continue };
            found.reasons.extend(reason.cloned().into_iter().chain(size_reasons));
            return change;
        }
        found.has_no_fix = true;
        if given.len() == extents.len() && given.len() > 2 {
            for (axis, (&own, extent)) in array.shape().iter().zip(extents).enumerate().skip(1) {
                if let Some(wanted) =
                    fixed_size(extent).filter(|&it| it != own && it.min(own) <= MAX_CHANNELS)
                {
                    let name = &port.name;
                    found.notes.push(format!("`{name}` must have {wanted} channels on axis {axis}, but the array has {own}"));
                }
            }
        }
        unchanged
    }

    /// The shape of an empty array for `extents`, such as a cache before the first step.
    fn empty_shape(&self, extents: &[Extent]) -> Option<Vec<Expr>> {
        let elsewhere = |extent: &Extent| {
            let others = self
                .signature
                .inputs
                .iter()
                .zip(self.arrays)
                .filter(|(port, it)| port.allows(it.shape()));
            let mut axes =
                others.flat_map(|(port, array)| port.shape.iter().flatten().zip(array.shape()));
            axes.find(|(other, _)| *other == extent && *extent != Extent::Unknown)
                .map(|(_, &size)| size)
        };
        let mut sizes: Vec<Option<usize>> =
            extents.iter().map(|it| fixed_size(it).or_else(|| elsewhere(it))).collect();
        // A first axis that nothing names is the batch, as in the other arrays.
        if sizes.iter().filter(|it| it.is_none()).count() > 1 && sizes[0].is_none() {
            sizes[0] = self
                .arrays
                .iter()
                .find(|it| it.shape().len() > 1)
                .map(|it| it.shape()[0])
                .or(Some(1));
        }
        let shape: Vec<Expr> = sizes.into_iter().map(|it| size(it.unwrap_or(0))).collect();
        if shape.contains(&Expr::ZERO) { Some(shape) } else { None }
    }

    /// Gives the axes that share a name one size: that of the data, for a mask, or else the greatest.
    fn agree_on_symbols(&self, found: &mut Findings) {
        let mut axes = Vec::new();
        for (position, port) in self.signature.inputs.iter().enumerate() {
            let shape = &found.changes[position].shape;
            for (axis, extent) in port.shape.iter().flatten().enumerate() {
                if let (Extent::Named(name), Some(own)) =
                    (extent, shape.get(axis).and_then(|it| it.as_constant()))
                {
                    axes.push((name, position, axis, own, CommonLayouts.is_mask(&port.name)));
                }
            }
        }
        for &(name, position, axis, own, is_mask) in &axes {
            let alike = axes.iter().filter(|other| other.0 == name);
            let wanted = alike
                .map(|&(.., size, is_mask)| (!is_mask, size))
                .max()
                .map_or(own, |(_, size)| size);
            if wanted == own {
                continue;
            }
            // Nothing tells which samples are missing.
            found.has_no_fix |= axis == 0 && found.changes[position].shape.len() > 1 && !is_mask;
            found.changes[position].shape[axis] = wanted.into();
            found.reasons.push(if is_mask {
                "a mask must cover every position".to_owned()
            } else {
                format!("each axis called {name} must have one size")
            });
        }
    }

    /// Tries the changes on the model, and adds any that inference then finds to be needed
    /// too. Gives the end of the sentence.
    fn confirm(&self, found: &mut Findings) -> &'static str {
        let shapes: Vec<Vec<Expr>> = found.changes.iter().map(|it| it.shape.clone()).collect();
        let trial =
            if found.has_no_fix { None } else { self.original.map(|it| it.try_shapes(&shapes)) };
        match trial {
            None | Some(Trial::Unknown) => return " the inputs are as declared",
            Some(Trial::Fits) if found.reasons.is_empty() => return " the inputs are as declared",
            Some(Trial::Fits) => {}
            Some(Trial::Faults(faults)) => {
                let first = faults[0]
                    .help()
                    .iter()
                    .find(|advice| matches!(advice.fix(), Some(Fix::Inputs(_))));
                match first.map(|advice| (advice.fix(), advice.reason())) {
                    Some((Some(Fix::Inputs(further)), Some(reason))) if faults.len() == 1 => {
                        for change in &mut found.changes {
                            let Some(next) = further.iter().find(|it| it.name == change.name)
                            else {
                                continue;
                            };
                            change.axes =
                                next.axes.iter().map(|axis| change.axes[(*axis)?]).collect();
                            change.shape = next.shape.clone();
                        }
                        found.reasons.push(reason.to_owned());
                    }
                    _ => found.has_no_fix = true,
                }
            }
        }
        " every shape checks"
    }

    /// The advice to make the batch symbolic, if the arrays then fit as they are.
    fn with_symbolic_batch(&self) -> Option<Advice> {
        let differs_in_batch = |(port, array): (&Port, &Tensor)| {
            let mut single = array.shape().to_vec();
            if single.len() > 1 && !port.allows(&single) {
                single[0] = 1;
            }
            port.dtype == array.dtype() && port.allows(&single)
        };
        if !self.signature.inputs.iter().zip(self.arrays).all(differs_in_batch) {
            return None;
        }
        self.original?.offer_symbolic_batch(&self.shapes())
    }

    /// The advice to compile for the arrays' shapes, if the model then still gives one result for
    /// each sample. An array in another layout is a mistake, even if it happens to fit.
    fn for_these_shapes(&self) -> Option<Advice> {
        let mut changes = Vec::new();
        for (port, array) in self.signature.inputs.iter().zip(self.arrays) {
            let given = shape_of(array);
            let mut resized = InputChange::new(&port.name, &given, &given);
            let extents = port
                .shape
                .as_deref()
                .filter(|it| it.len() == given.len() && port.dtype == array.dtype())?;
            resize(&mut resized, extents)?;
            if resized.shape.first() != given.first() && given.len() > 1 {
                return None;
            }
            if resized.shape != given {
                changes.push(InputChange::new(&port.name, &given, &given));
            }
        }
        if changes.is_empty() || !self.original?.keeps_samples(&self.shapes()) {
            return None;
        }
        Some(Advice::new(
            "compile the model for this size: with ",
            Fix::Inputs(changes),
            " every shape checks",
        ))
    }

    fn shapes(&self) -> Vec<Vec<Expr>> {
        self.arrays.iter().map(shape_of).collect()
    }
}

/// Gives `change` the fixed sizes of `extents`, and says why. `None` if channels would change.
fn resize(change: &mut InputChange, extents: &[Extent]) -> Option<Vec<String>> {
    let mut reasons = Vec::new();
    let rank = extents.len();
    for (axis, extent) in extents.iter().enumerate() {
        let own = change.shape[axis].as_constant()? as usize;
        let Some(wanted) = fixed_size(extent).filter(|&wanted| wanted != own) else { continue };
        if change.axes[axis].is_none() || (axis > 0 && rank > 2 && wanted.min(own) <= MAX_CHANNELS)
        {
            return None;
        }
        change.shape[axis] = size(wanted);
        reasons.push(match (axis, wanted) {
            (0, 1) if rank > 1 => {
                "the model has the constant batch 1, so run one sample at a time".to_owned()
            }
            (0, _) if rank > 1 => format!(
                "the model has the constant batch {wanted}, so run {wanted} samples at a time"
            ),
            _ => "the model was made for another size".to_owned(),
        });
    }
    Some(reasons)
}

fn fixed_size(extent: &Extent) -> Option<usize> {
    if let Extent::Fixed(size) = extent { Some(*size) } else { None }
}

fn size(size: usize) -> Expr {
    Expr::from(size as i64)
}
