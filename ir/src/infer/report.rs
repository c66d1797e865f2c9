//! Turning a module's faults into a few diagnostics, each of which starts at a cause.

use rustc_hash::FxHashMap;

use super::analysis::Settings;
use super::dim::Origin;
use super::fault::Reported;
use super::trial::{Remedy, Trials};
use super::{Shapes, fixes, inputs, naming, provenance, shape_text};
use crate::{Advice, Diagnostic, Location, Module, Op, Type};

/// Only this many causes are traced and searched for fixes, so that a model with thousands of
/// faults is still refused quickly. The rest get what their op alone can tell.
const MAX_EXPLAINED: usize = 32;

/// How many of a cause's consequences are shown.
const SHOWN_CONSEQUENCES: usize = 3;

/// A fault has two sides. Any further dimensions only guide the search for a fix.
const SHOWN_SIDES: usize = 2;

/// Whether [`diagnose`] would find no fault. Unlike [`Shapes::is_sound`], this also sees the faults
/// that show only once constants have been folded.
pub fn fits(module: &Module, root: Op) -> bool {
    Shapes::with(module, root, Settings { evaluates: true, ..Settings::default() }).is_sound()
}

/// Explains every fault that the type rules find inside `root`.
///
/// Faults are one diagnostic if one follows from the other's wrong extent, if they compare the
/// same origins, or if one fix clears both. A fix is only offered once inference has accepted it.
pub fn diagnose(module: &Module, root: Op) -> Vec<Diagnostic> {
    let shapes = Shapes::with(
        module,
        root,
        Settings { traces: true, evaluates: true, ..Settings::default() },
    );
    let faults = &shapes.cx.faults;
    let mut trials = Trials::new(&shapes, root);
    // For each fault, the first one of its diagnostic; never a later fault.
    let mut leaders: Vec<usize> = (0..faults.len()).collect();
    let mut remedies: FxHashMap<usize, Vec<Remedy>> = FxHashMap::default();
    let (mut by_origins, mut explained) = (FxHashMap::default(), 0);

    for (index, fault) in faults.iter().enumerate() {
        if leaders[index] != index {
            continue;
        }
        if let Some(cause) = fault.cause {
            leaders[index] = leaders[cause];
        } else if explained < MAX_EXPLAINED {
            explained += 1;
            let found = fixes::search(&mut trials, index);
            let origins = shapes.trail(&fault.fault.dims).origins;
            let origins: Vec<Origin> = origins.iter().map(|dim| dim.origin).collect();
            let mut leader = index;
            if let Some(best) = found.first() {
                let is_open =
                    |&other: &usize| remedies.get(&leaders[other]).is_none_or(Vec::is_empty);
                let cleared: Vec<usize> = best.cleared.iter().copied().filter(is_open).collect();
                leader = cleared.iter().map(|&other| leaders[other]).min().unwrap_or(index);
                cleared.into_iter().for_each(|other| leaders[other] = leader);
            } else if !origins.is_empty() {
                leader = *by_origins.entry((fault.fault.code, origins)).or_insert(index);
                leaders[index] = leader;
            }
            let kept = remedies.entry(leader).or_default();
            if kept.is_empty() {
                *kept = found;
            }
        }
    }

    let mut groups: Vec<Vec<&Reported>> = vec![Vec::new(); faults.len()];
    for (index, fault) in faults.iter().enumerate() {
        leaders[index] = leaders[leaders[index]];
        groups[leaders[index]].push(fault);
    }
    let explain = |(leader, group): (usize, &Vec<&Reported>)| {
        let (cause, consequences) = group.split_first()?;
        Some(match remedies.get(&leader) {
            Some(remedies) => explain(&shapes, cause, consequences, remedies),
            None => cause.diagnostic(module),
        })
    };
    groups.iter().enumerate().filter_map(explain).collect()
}

fn explain(
    shapes: &Shapes,
    cause: &Reported,
    rest: &[&Reported],
    remedies: &[Remedy],
) -> Diagnostic {
    let (module, fault) = (shapes.cx.module, &cause.fault);
    let mut labels = cause.labels(module);
    let mut origins = shapes.origin_labels(&fault.dims[..fault.dims.len().min(SHOWN_SIDES)]);
    if labels.is_empty() {
        let here = module.location(cause.op);
        labels.extend(origins.extract_if(.., |(location, _)| *location == here));
    }
    if labels.is_empty() {
        labels.push((module.location(cause.op), "here".to_owned()));
    }
    labels.extend(origins);

    for &operand in &fault.mistyped {
        let source = shapes.source_of(operand, Type::element);
        let element = naming::element(shapes.ty(source));
        let text = format!("{element} comes from {}", provenance::describe(module, source));
        labels.push((module.value_location(source), text));
    }
    if let Some(operand) = fault.misranked {
        let source = shapes.source_of(operand, |ty| ty.shape().map(<[_]>::len));
        let shape = shapes.ty(source).shape().unwrap_or_default();
        let (what, note) =
            (provenance::describe(module, source), inputs::override_note(module, source));
        let text = format!("rank {} comes from {what} ({}){note}", shape.len(), shape_text(shape));
        labels.push((module.value_location(source), text));
    }
    labels.extend(consequence_labels(shapes, cause, rest));
    labels.extend(remedies.iter().filter_map(|remedy| remedy.label.clone()));

    let diagnostic = Diagnostic::error(fault.code, cause.message(module));
    let diagnostic = labels.into_iter().fold(diagnostic, |d, (at, text)| d.with_label(at, text));
    let rules = remedies.iter().flat_map(|remedy| &remedy.rules).map(Advice::from);
    let checked = remedies.iter().map(|remedy| remedy.help.clone());
    let help = rules.chain(checked).chain(fault.help.iter().map(Advice::from));
    help.fold(diagnostic, Diagnostic::with_help)
}

/// The first consequence of each kind, up to a few, and a count of the others.
fn consequence_labels(
    shapes: &Shapes,
    cause: &Reported,
    all: &[&Reported],
) -> Vec<(Location, String)> {
    let module = shapes.cx.module;
    let mut shown: Vec<&Reported> = Vec::new();
    for &fault in all {
        let is_new = shown.iter().all(|other| other.fault.code != fault.fault.code);
        if is_new && shown.len() < SHOWN_CONSEQUENCES {
            shown.push(fault);
        }
    }
    let label = |reported: &&Reported| {
        let link = if reported.fault.code == cause.fault.code { "also" } else { "then" };
        let mut text = format!("{link}: {}", reported.message(module));
        // A fault without labels is told by its arithmetic.
        if let Some(Origin::Derivation(step)) = reported.fault.dims.first().map(|dim| dim.origin)
            && reported.fault.labels.is_empty()
        {
            text += &format!(":\n{}", shapes.step(step).text);
        }
        (module.location(reported.op), text)
    };
    let mut labels: Vec<_> = shown.iter().map(label).collect();
    if let Some((_, last)) = labels.last_mut().filter(|_| all.len() > shown.len()) {
        *last += &format!("\n... and {} more from the same cause", all.len() - shown.len());
    }
    labels
}
