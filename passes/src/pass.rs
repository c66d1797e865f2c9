//! What a pass is.

use std::rc::Rc;
use std::str::FromStr;

use rt_ir::analysis::{Analyses, Analysis};
use rt_ir::{Diagnostic, Module, Op, Registry, Result};

/// A transformation of the IR.
pub trait Pass {
    /// Transforms `root` and what is inside it.
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()>;

    /// Whether a new op gets the user's own attributes of the ops at its location. A pass that
    /// replaces every op, and decides on their attributes itself, says no.
    fn carries_attributes(&self) -> bool {
        true
    }
}

/// How a pass is named, documented and made.
#[derive(Debug)]
pub struct PassInfo {
    /// Its flag, without the dashes.
    pub name: &'static str,
    /// What it does, in Markdown. The first paragraph is the summary in `--help`.
    pub doc: &'static str,
    /// The options that it takes.
    pub options: &'static [PassOption],
    /// Makes the pass.
    pub create: fn(&Options) -> Result<Box<dyn Pass>>,
}

impl PassInfo {
    /// The first paragraph of its documentation.
    pub fn summary(&self) -> &'static str {
        self.doc.trim_start().split("\n\n").next().unwrap_or_default().trim_end()
    }
}

/// One option of a pass, as in `canonicalize{max-iterations=3}`.
#[derive(Debug)]
pub struct PassOption {
    /// Its name.
    pub name: &'static str,
    /// Its value when it is not given.
    pub default: &'static str,
    /// What it does.
    pub doc: &'static str,
}

/// What a pass is made from: the value of every option, with defaults filled in.
#[derive(Clone, Debug)]
pub struct Options {
    pass: &'static str,
    values: Vec<(&'static str, String)>,
    dialects: Registry,
}

impl Options {
    /// The defaults of the pass `info`, for a tool with the built-in dialects.
    pub fn defaults(info: &PassInfo) -> Options {
        Options::new(info, rt_dialects::registry())
    }

    pub(crate) fn new(info: &PassInfo, dialects: Registry) -> Options {
        let values = info.options.iter().map(|option| (option.name, option.default.into()));
        Options { pass: info.name, values: values.collect(), dialects }
    }

    /// The dialects that the tool knows, for a pass that reads text.
    pub fn dialects(&self) -> &Registry {
        &self.dialects
    }

    /// The name of the pass.
    pub(crate) fn pass(&self) -> &'static str {
        self.pass
    }

    /// Each option's name and value, in the order of declaration.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.values.iter().map(|(name, value)| (*name, value.as_str()))
    }

    /// Sets the option `name`, and says whether there is one.
    pub fn set(&mut self, name: &str, value: &str) -> bool {
        let entry = self.values.iter_mut().find(|(key, _)| *key == name);
        entry.map(|(_, old)| *old = value.to_owned()).is_some()
    }

    /// The value of the declared option `name`.
    pub fn get<T: FromStr>(&self, name: &str) -> Result<T> {
        let (_, text) = self.values.iter().find(|(key, _)| *key == name).ok_or_else(|| {
            Diagnostic::error("pass::option", format!("`{}` has no option `{name}`", self.pass))
        })?;
        text.parse().map_err(|_| {
            Diagnostic::error("pass::option", format!("`{text}` is not a valid value for `{name}`"))
        })
    }
}

/// What a running pass reports to, and gets its analyses from.
#[derive(Debug, Default)]
pub struct PassContext {
    diagnostics: Vec<Diagnostic>,
    counts: Vec<(&'static str, usize)>,
    /// The manager hands these on from one pass to the next.
    pub(crate) analyses: Analyses,
}

impl PassContext {
    /// The analysis `A` of `root`. It is computed unless some pass has asked for it, or preserved it,
    /// since the module last changed.
    pub fn analysis<A: Analysis>(&mut self, module: &Module, root: Op) -> Rc<A> {
        self.analyses.get(module, root)
    }

    /// Says that `result` still holds for `root`, after the edits that this pass has made.
    pub fn preserve<A: Analysis>(&mut self, module: &Module, root: Op, result: Rc<A>) {
        self.analyses.preserve(module, root, result);
    }

    /// Reports a remark, a warning, or one of several errors. An error fails the pass when it ends.
    pub fn emit(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// Adds `amount` to the figure that `--mlir-pass-statistics` shows as `name`.
    pub fn count(&mut self, name: &'static str, amount: usize) {
        match self.counts.iter_mut().find(|(key, _)| *key == name) {
            Some((_, total)) => *total += amount,
            None => self.counts.push((name, amount)),
        }
    }

    /// What has been counted.
    pub fn counts(&self) -> &[(&'static str, usize)] {
        &self.counts
    }

    /// Takes what has been reported.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.diagnostics)
    }
}
