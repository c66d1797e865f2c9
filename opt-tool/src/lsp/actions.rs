//! Fixes as edits. Each is only offered once the edited text has been seen to lose the error.

use std::collections::HashMap;

use lsp_types::{CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams};
use regex_lite::{Captures, Regex};
use rt_ir::infer::{infer_afresh, set_input_shape};
use rt_ir::{Advice, Diagnostic, Fix, Module, Op, Span, Traits, Value};
use rt_parser::OpText;

use super::analysis::{Analysis, Edit, Part, primary_span};
use super::diagnostics;

pub fn code_actions(
    analysis: &Analysis,
    params: CodeActionParams,
) -> Option<Vec<CodeActionOrCommand>> {
    let (_, part) = analysis.at(params.range.start);
    let lines = params.range.start.line..=params.range.end.line;
    let is_near = |error: &&Diagnostic| {
        primary_span(error)
            .is_some_and(|it| lines.contains(&analysis.lines.position(it.start).line))
    };
    let mut actions = Vec::new();
    for error in part.errors.iter().filter(is_near) {
        for (title, edits) in candidates(analysis, part, error) {
            if !edits.is_empty() && mends(analysis, error, &edits) {
                actions.push(CodeActionOrCommand::from(CodeAction {
                    title,
                    kind: Some(CodeActionKind::QUICKFIX),
                    diagnostics: Some(vec![diagnostics::convert(analysis, error)]),
                    edit: Some(analysis.workspace_edit(edits)),
                    ..Default::default()
                }));
            }
        }
    }
    Some(actions)
}

fn mends(analysis: &Analysis, error: &Diagnostic, edits: &[Edit]) -> bool {
    let after = analysis.errors_after(edits);
    // Mending the syntax lets the verifier run, which may find more.
    let is_same = |other: &&Diagnostic| other.message() == error.message();
    let is_gone = after.iter().filter(is_same).count() < analysis.errors().filter(is_same).count();
    is_gone && (error.code().starts_with("parse::") || after.len() < analysis.errors().count())
}

fn candidates(analysis: &Analysis, part: &Part, error: &Diagnostic) -> Vec<(String, Vec<Edit>)> {
    let mut found = Vec::new();
    found.extend(error.help().iter().filter_map(|advice| respelling(analysis.text, error, advice)));
    let Some(function) = function_of(part, error).filter(|_| part.is_well_formed) else {
        return found;
    };
    for fix in error.help().iter().filter_map(Advice::fix) {
        let edits =
            changed(&part.module, function, fix).and_then(|it| reprinted(analysis.text, part, it));
        found.extend(edits.map(|edits| (format!("Use {fix}"), edits)));
    }
    let mut inferred = part.module.clone();
    infer_afresh(&mut inferred, function);
    // A fault in a shape would only be hidden, behind types that claim nothing.
    if rt_ir::infer::fits(&inferred, function) {
        found.extend(
            reprinted(analysis.text, part, inferred).map(|it| ("Infer the types again".into(), it)),
        );
    }
    found
}

fn respelling(text: &str, error: &Diagnostic, advice: &Advice) -> Option<(String, Vec<Edit>)> {
    let (written, meant) = advice.respelling()?;
    let label = primary_span(error)?.range();
    let start = label.start + text.get(label)?.find(written)?;
    Some((
        format!("Change to `{meant}`"),
        vec![((start..start + written.len()).into(), meant.into())],
    ))
}

fn function_of(part: &Part, error: &Diagnostic) -> Option<Op> {
    let op = part.op_at(primary_span(error)?.start)?.op;
    part.module.ancestors(op).find(|&op| part.module.has_traits(op, Traits::FUNCTION))
}

/// `module` with `fix`, if that is one for the text.
fn changed(module: &Module, function: Op, fix: &Fix) -> Option<Module> {
    let mut module = module.clone();
    match fix {
        Fix::SetAttribute { op, name, value } => {
            module.set_attribute(*op, name, *value);
            infer_afresh(&mut module, function);
        }
        Fix::Inputs(changes) if changes.iter().all(|change| change.conversion.is_none()) => {
            for change in changes {
                set_input_shape(&mut module, function, &change.name, &change.shape).ok()?;
            }
        }
        _ => return None,
    }
    Some(module)
}

/// Edits that write anew each op which differs in `new`. All else keeps its comments and layout.
fn reprinted(text: &str, part: &Part, mut new: Module) -> Option<Vec<Edit>> {
    let old = &part.module;
    let differs = |op: Op| {
        old.properties(op) != new.properties(op)
            || mentioned(old, op).any(|value| old.ty(value) != new.ty(value))
    };
    let mut stale: Vec<&OpText> = part.ops.iter().filter(|it| differs(it.op)).collect();
    stale.sort_by_key(|it| it.whole.start);

    rt_parser::attach_source(&mut new, "");
    let (printed, value_name) = (new.source()?.clone(), Regex::new(r"%([\w$.#-]+)").ok()?);
    let mut edits = Vec::new();
    for &OpText { op, name, whole, first_brace, .. } in stale {
        let start = new.location(op).span()?.start as usize;
        let line = printed.text[start..].lines().next()?;
        // The printer numbers values anew.
        let names: HashMap<_, _> = mentioned(old, op)
            .filter_map(|it| new.written_name(it).zip(old.written_name(it)))
            .collect();
        let line = value_name.replace_all(line, |found: &Captures| {
            format!("%{}", names.get(&found[1]).unwrap_or(&&found[1]))
        });
        let span =
            Span { start: name.start, end: first_brace.map_or(whole.end, |brace| brace + 1) };
        if text[span.range()] != *line {
            edits.push((span, line.into_owned()));
        }
    }
    Some(edits)
}

/// The values that the first line of `op` may name.
fn mentioned(module: &Module, op: Op) -> impl Iterator<Item = Value> {
    let arguments = module.inner_blocks(op).take(1).flat_map(|block| module.arguments(block));
    module.operands(op).iter().chain(arguments).copied().chain(module.results(op))
}
