//! `--verify-roundtrip`.

use std::sync::Arc;

use rt_ir::{Diagnostic, Module, Source};
use rt_parser::{ParseOptions, PrintOptions, print_op};

use crate::session::{Outcome, Session};

/// Checks that `module` reads back the same from its custom form and from its generic form.
pub fn check(session: &mut Session, module: &Module) -> Outcome {
    let expected = meaning(module);
    for (form, generic) in [("custom", false), ("generic", true)] {
        let mut options = PrintOptions::default();
        (options.generic, options.debug_info) = (generic, true);
        let source = Arc::new(Source {
            name: format!("the {form} form"),
            text: print_op(module, module.root(), &options),
        });
        let mut options = ParseOptions::default();
        options.allow_unregistered = session.flags.model.allow_unregistered_dialect;
        let problem = match rt_parser::parse(&source, &session.toolkit.dialects, &options) {
            Ok(again) => first_difference(&expected, &meaning(&again)),
            Err(errors) => Some(errors[0].render(Some(&source), false)),
        };
        if let Some(problem) = problem {
            let message = format!("the {form} form of this IR does not read back the same");
            return Err(
                session.refuse([Diagnostic::error("file::roundtrip", message).with_help(problem)])
            );
        }
    }
    Ok(())
}

/// A text that two modules share if they mean the same.
fn meaning(module: &Module) -> String {
    let mut options = PrintOptions::default();
    (options.generic, options.renumber) = (true, true);
    print_op(module, module.root(), &options)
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
