//! `--apply-patterns`: rewrites from a file. docs/patterns.md defines the language.

mod attempt;
mod building;
mod check;
mod choices;
mod constants;
mod datum;
mod functions;
mod lexer;
mod matching;
mod roots;
mod syntax;

use std::collections::VecDeque;
use std::path::Path;

use rt_ir::{Diagnostic, Location, Module, Name, Op, Result, Rewriter};

use self::attempt::{Failure, attempt};
use self::check::PatternFile;
use self::datum::Trouble;
use self::syntax::{Form, OpForm, Pattern, TermId};
use rt_passes::{Driver, Options, Pass, PassContext, PassInfo, PassOption};

/// `--apply-patterns`.
pub const APPLY_PATTERNS: PassInfo = PassInfo {
    name: "apply-patterns",
    doc: "Applies the rewrite patterns in a file, until none matches.\n\n\
          [Patterns](../patterns.md) describes the language. \
          `--remarks-filter-missed=apply-patterns` says why a pattern did not match an op.",
    options: &[PassOption { name: "file", default: "", doc: "The pattern file." }],
    create,
};

/// How many ops the rewrites may make or replace, for each op of the IR and each term of the file.
/// Patterns that settle need a few.
const WORK_PER_ITEM: usize = 32;

/// A rewrite that a neighbour's change does not bring on must wait for the next sweep.
const MAX_SWEEPS: usize = 1000;

/// How many of the last rewrites are blamed when the patterns do not settle.
const BLAMED_REWRITES: usize = 16;

/// Far more than anyone writes, and far less than a span can count.
const MAX_FILE_BYTES: u64 = 1 << 24;

/// A file that is refused fails the pass, like any other bad input, and not the command line.
struct ApplyPatterns(Result<PatternFile, Vec<Diagnostic>>);

fn create(options: &Options) -> Result<Box<dyn Pass>> {
    let name: String = options.get("file")?;
    if name.is_empty() {
        return Err(Diagnostic::error("pass::option", "`apply-patterns` needs a file")
            .with_help("write --apply-patterns=FILE, or in a pipeline apply-patterns{FILE}"));
    }
    let set = match rt_parser::read_text(Path::new(&name), MAX_FILE_BYTES) {
        Ok(source) => PatternFile::parse(source, options.dialects()),
        Err(error) => Err(vec![error]),
    };
    Ok(Box::new(ApplyPatterns(set)))
}

impl Pass for ApplyPatterns {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        match &self.0 {
            Ok(set) => set.apply(cx, module, root),
            Err(errors) => {
                errors.iter().for_each(|error| cx.emit(error.clone()));
                Ok(())
            }
        }
    }
}

/// One run of a set of patterns.
struct Run<'a> {
    set: &'a PatternFile,
    work_left: usize,
    /// The last few rewrites: which pattern, and where.
    recent: VecDeque<(&'a Pattern, Location)>,
    remarks: Vec<(Name, Diagnostic)>,
    fault: Option<Diagnostic>,
}

impl PatternFile {
    fn apply(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let ops = module.walk(root).len();
        // Even a pattern that settles may make all its ops once for each op of the IR.
        let largest = self.patterns.iter().map(|pattern| self.size(pattern)).max().unwrap_or(0);
        let work_left = WORK_PER_ITEM * (ops + self.terms.len()) + ops * largest;
        let mut run =
            Run { set: self, work_left, recent: VecDeque::new(), remarks: vec![], fault: None };
        let mut driver = Driver::default();
        driver.max_iterations = MAX_SWEEPS;
        let has_converged = driver.run(module, root, &mut |rewriter, op| run.rewrite(rewriter, op));
        if let Some(fault) = run.fault {
            return Err(fault);
        }
        if !has_converged || run.work_left == 0 {
            return Err(run.unsettled());
        }
        for (pattern, remark) in run.remarks {
            cx.count(pattern.as_str(), 1);
            cx.emit(remark);
        }
        for op in module.walk(root) {
            for pattern in self.candidates(module, op) {
                if let Err(failure) = attempt(self, pattern, module, op) {
                    cx.emit(self.explain(pattern, module.location(op), failure));
                }
            }
        }
        module.drop_unused_weights();
        Ok(())
    }

    /// How many terms `pattern` has after its `match`.
    fn size(&self, pattern: &Pattern) -> usize {
        pattern.last_term().since(pattern.roots[pattern.roots.len() - 1])
    }

    /// Whether `pattern` looks at the shape of a value, and so may not hold for another.
    fn reads_extents(&self, pattern: &Pattern) -> bool {
        let is_element = |id: TermId| {
            matches!(self.terms[id].form, Form::Literal)
                && !self.text(self.terms[id].span).contains('<')
        };
        self.terms.of(pattern).iter().any(|term| match term.form {
            Form::Call(name, _) => matches!(self.text(name), "shape" | "type"),
            Form::Typed(_, ty) => !is_element(ty),
            _ => false,
        })
    }

    /// The patterns that are about ops like `op`, in the order of the file.
    fn candidates(&self, module: &Module, op: Op) -> Vec<&Pattern> {
        let is_about = |pattern: &&Pattern| {
            let root = self.root(pattern);
            self.ops[&root].name == module.op_name(op)
                && matches!(&self.terms[root].form, Form::Op(form) if self.has_kind(form, module, op))
        };
        let is_eligible = module.results(op).len() == 1 && module.kind(op).info().is_some();
        self.patterns.iter().filter(|_| is_eligible).filter(is_about).collect()
    }

    /// Whether `op` has the kind that `form` gives after its name, if it gives one.
    fn has_kind(&self, form: &OpForm, module: &Module, op: Op) -> bool {
        let Some(&(None, kind)) = form.attributes.first() else { return true };
        let found = module.properties(op).get("kind").and_then(|kind| kind.as_string());
        found.is_none_or(|found| found.as_str() == self.text(self.terms[kind].span))
    }

    fn explain(&self, pattern: &Pattern, root: Location, failure: Failure) -> Diagnostic {
        let name = self.text(pattern.name);
        let (diagnostic, label) = match failure.trouble {
            Trouble::Miss(reason) => {
                let message = format!("`{name}` does not match: {reason}");
                (Diagnostic::missed(APPLY_PATTERNS.name, message), "this is not met")
            }
            Trouble::Fault(reason) => {
                let message = format!("the pattern `{name}` goes wrong: {reason}");
                (Diagnostic::error("pattern::failed", message), "in this term")
            }
        };
        let mut diagnostic = diagnostic.with_label(root, "tried on this");
        if let Some(culprit) = failure.culprit.filter(|&culprit| culprit != root) {
            diagnostic = diagnostic.with_label(culprit, "stopped at this");
        }
        diagnostic.with_label_in(&self.source, failure.span, label)
    }
}

impl<'a> Run<'a> {
    fn rewrite(&mut self, rewriter: &mut Rewriter, op: Op) -> bool {
        if self.work_left == 0 || self.fault.is_some() {
            return false;
        }
        let (set, location) = (self.set, rewriter.module().location(op));
        for pattern in set.candidates(rewriter.module(), op) {
            let first_new = rewriter.module().op_count();
            match attempt(set, pattern, rewriter.before(op).module, op) {
                Ok(replaced) => {
                    let made = rewriter.module().op_count() - first_new;
                    self.work_left = self.work_left.saturating_sub(1 + made);
                    for (root, value) in replaced {
                        if set.reads_extents(pattern) {
                            rewriter.assume_input_shapes(root);
                        }
                        rewriter.replace(root, &[value]);
                    }
                    self.record(pattern, location);
                    return true;
                }
                Err(Failure { trouble: Trouble::Miss(_), .. }) => {}
                Err(fault) => {
                    self.fault = Some(set.explain(pattern, location, fault));
                    break;
                }
            }
        }
        false
    }

    fn record(&mut self, pattern: &'a Pattern, location: Location) {
        self.recent.push_front((pattern, location));
        self.recent.truncate(BLAMED_REWRITES);
        let name = self.set.text(pattern.name);
        let remark = Diagnostic::passed(APPLY_PATTERNS.name, format!("`{name}` rewrote this op"))
            .with_label(location, "rewritten")
            .with_label_in(&self.set.source, pattern.name, "by this pattern");
        self.remarks.push((name.into(), remark));
    }

    fn unsettled(&self) -> Diagnostic {
        let mut spans: Vec<_> = self.recent.iter().map(|(pattern, _)| pattern.name).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup();
        let names: Vec<_> =
            spans.iter().map(|&span| format!("`{}`", self.set.text(span))).collect();
        let message = format!("the patterns never settle: {} kept applying", names.join(" and "));
        let mut error = Diagnostic::error("pattern::unsettled", message);
        if let Some(&(_, location)) = self.recent.front() {
            error = error.with_label(location, "rewritten again and again");
        }
        let blame =
            |error: Diagnostic, span| error.with_label_in(&self.set.source, span, "still matches");
        spans.into_iter().fold(error, blame).with_help(
            "no replacement may lead back to a match; add a `where` that fails after the rewrite",
        )
    }
}

#[cfg(test)]
mod tests;
