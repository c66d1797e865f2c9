//! What a pass is.

use std::str::FromStr;

use rt_ir::{Diagnostic, Module, Op, Result};

/// A transformation of the IR.
pub trait Pass {
    /// Transforms `root` and what is inside it.
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()>;
}

/// How a pass is named, documented and made.
#[derive(Debug)]
pub struct PassInfo {
    /// Its flag, without the dashes.
    pub name: &'static str,
    /// What it does, in Markdown. The first line is the summary in `--help`.
    pub doc: &'static str,
    /// The options that it takes.
    pub options: &'static [PassOption],
    /// Makes the pass.
    pub create: fn(&Options) -> Result<Box<dyn Pass>>,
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

/// The value of every option of one pass, with defaults filled in.
#[derive(Clone, Debug, Default)]
pub struct Options(Vec<(&'static str, String)>);

impl Options {
    /// The defaults of the pass `info`.
    pub fn defaults(info: &PassInfo) -> Options {
        Options(info.options.iter().map(|option| (option.name, option.default.into())).collect())
    }

    /// The value of the declared option `name`.
    pub fn get<T: FromStr>(&self, name: &str) -> Result<T> {
        let (_, text) = self.0.iter().find(|(key, _)| *key == name).expect("it is declared");
        text.parse().map_err(|_| {
            Diagnostic::error("pass::option", format!("`{text}` is not a valid value for `{name}`"))
        })
    }
}

/// What a running pass reports to.
#[derive(Debug, Default)]
pub struct PassContext {
    diagnostics: Vec<Diagnostic>,
}

impl PassContext {
    /// Reports a remark, a warning, or one of several errors. An error fails the pass when it ends.
    pub fn emit(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// Takes what has been reported.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.diagnostics)
    }
}
