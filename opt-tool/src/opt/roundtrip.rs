//! `--verify-roundtrip`.

use std::sync::Arc;

use rt_ir::expr::Atom;
use rt_ir::{Attribute, AttributeKind, Diagnostic, Module, Source};
use rt_parser::{ParseOptions, PrintOptions, print_op};

use crate::session::Session;
use crate::status::Outcome;

/// Checks that `module` reads back the same from its custom form and from its generic form.
pub fn check(session: &mut Session, module: &Module) -> Outcome {
    for (form, is_generic) in [("custom", false), ("generic", true)] {
        let text = print(module, is_generic);
        let source = Arc::new(Source::new(format!("the {form} form"), text));
        let mut options = ParseOptions::default();
        options.allow_unregistered = session.flags.model.allow_unregistered_dialect;
        let problem = match rt_parser::parse(&source, &session.toolkit.dialects, &options) {
            Ok(again) => first_difference(&source.text, &print(&again, is_generic))
                .or_else(|| first_difference(&content(module), &content(&again))),
            Err(errors) => Some(errors[0].render(Some(&source), false)),
        };
        if let Some(problem) = problem {
            let message = format!("the {form} form of this IR does not read back the same");
            return Err(
                session.refuse(Diagnostic::error("file::roundtrip", message).with_help(problem))
            );
        }
    }
    Ok(())
}

/// Only the generic form has room for the location of every block argument.
fn print(module: &Module, is_generic: bool) -> String {
    let mut options = PrintOptions::default();
    (options.generic, options.debug_info) = (is_generic, is_generic);
    print_op(module, module.root(), &options)
}

/// The generic form, without what a custom form may rightly forget: properties that have their
/// default value, and the order in which an op numbers the variables of its expressions.
fn content(module: &Module) -> String {
    let mut module = module.clone();
    for op in module.walk(module.root()) {
        let Some(info) = module.kind(op).info() else { continue };
        let Ok(needed) = (info.needed_properties)(&module, op) else { continue };
        let written = module.properties(op).entries().iter().copied();
        let said =
            written.filter(|(name, _)| needed.get(name).is_some() || !info.has_property(name));
        let (numbered, kept): (Vec<_>, Vec<_>) = said.partition(|&(_, value)| has_variables(value));
        module.set_properties(op, kept.into_iter().collect());
        if !numbered.is_empty() {
            module.set_operands(op, &[]);
        }
    }
    let mut options = PrintOptions::default().without_weights();
    (options.generic, options.renumber) = (true, true);
    print_op(&module, module.root(), &options)
}

fn has_variables(attribute: Attribute) -> bool {
    let AttributeKind::Exprs(exprs) = attribute.kind() else { return false };
    exprs.iter().flat_map(|expr| expr.leaves()).any(|leaf| matches!(leaf, Atom::Variable(_)))
}

fn first_difference(before: &str, after: &str) -> Option<String> {
    const MAX_QUOTED_CHARS: usize = 400;
    let lines = |text| str::lines(text).chain([""]);
    let (before, after) =
        lines(before).zip(lines(after)).find(|(before, after)| before != after)?;
    Some(format!(
        "before: {:.MAX_QUOTED_CHARS$}\nafter:  {:.MAX_QUOTED_CHARS$}",
        before.trim(),
        after.trim()
    ))
}
