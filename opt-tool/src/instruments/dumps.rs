//! `--mlir-print-ir-*`.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use rt_compiler::fingerprint;
use rt_ir::{Diagnostic, Module, Op, Result};
use rt_passes::PassRun;

use crate::flags::CommonFlags;
use rt_compiler::files::{cannot_write, write_whole};

pub struct Dumps<'a> {
    flags: &'a CommonFlags,
    /// What the IR looked like before the running pass.
    fingerprint: Option<u64>,
    /// How many files have been written for each op.
    counts: HashMap<Op, usize>,
    pub error: Option<Diagnostic>,
}

impl<'a> Dumps<'a> {
    pub fn new(flags: &'a CommonFlags) -> Dumps<'a> {
        Dumps { flags, fingerprint: None, counts: HashMap::new(), error: None }
    }

    pub fn before(&mut self, run: &PassRun, module: &Module) {
        let watch = &self.flags.watch;
        if watch.print_before_all || watch.print_before.iter().any(|name| name == run.info.name) {
            self.dump(run, module, "Before", false);
        }
        let may_dump = watch.print_after_change && self.is_watched_after(run);
        self.fingerprint = if may_dump { Some(fingerprint(module, run.op)) } else { None };
    }

    pub fn after(&mut self, run: &PassRun, module: &Module, has_failed: bool) {
        let watch = &self.flags.watch;
        let is_wanted = match self.fingerprint {
            _ if has_failed => true,
            Some(before) => before != fingerprint(module, run.op),
            None => !watch.print_after_failure,
        };
        if is_wanted && self.is_watched_after(run) {
            self.dump(run, module, "After", has_failed);
        }
    }

    /// A flag that only says when or where to dump stands for every pass, unless some are named.
    fn is_watched_after(&self, run: &PassRun) -> bool {
        let watch = &self.flags.watch;
        let has_before = watch.print_before_all || !watch.print_before.is_empty();
        let is_implied = watch.print_after_change
            || watch.print_after_failure
            || (watch.print_tree_dir.is_some() && !has_before);
        watch.print_after_all
            || watch.print_after.iter().any(|name| name == run.info.name)
            || (is_implied && watch.print_after.is_empty())
    }

    fn dump(&mut self, run: &PassRun, module: &Module, when: &str, has_failed: bool) {
        let folder = self.flags.watch.print_tree_dir.as_deref();
        let mut options = self.flags.print.options(folder.is_none() && io::stderr().is_terminal());
        // Custom syntax may take for granted what a failed pass has broken.
        options.generic |= has_failed && rt_ir::verify(module).is_err();
        let op = if self.flags.watch.print_module_scope { module.root() } else { run.op };
        let (name, failed) = (run.info.name, if has_failed { " Failed" } else { "" });
        let contents = |out: &mut dyn Write| {
            writeln!(out, "// -----// IR Dump {when} {}{failed} ({name}) //----- //", title(name))?;
            rt_parser::write_op(out, module, op, &options)?;
            writeln!(out)
        };
        let Some(folder) = folder else {
            _ = contents(&mut io::stderr().lock());
            return;
        };
        let written =
            self.file_for(run, module, folder).and_then(|path| write_whole(Some(&path), contents));
        self.error = self.error.take().or(written.err());
    }

    /// Upstream's layout: a folder for each op from the root in, and in a file's name a count for each.
    fn file_for(&mut self, run: &PassRun, module: &Module, root: &Path) -> Result<PathBuf> {
        let (mut folder, mut name) = (root.to_owned(), String::new());
        let ancestors: Vec<_> = module.ancestors(run.op).collect();
        for &op in ancestors.iter().rev() {
            let symbol = module.symbol_name(op).map_or("no-symbol-name", |symbol| symbol.as_str());
            let is_safe = |c: char| c.is_alphanumeric() || c == '-';
            folder.push(format!("{}_{symbol}", module.op_name(op)).replace(|c| !is_safe(c), "_"));
            name += &format!("{}_", self.counts.get(&op).unwrap_or(&0));
        }
        *self.counts.entry(run.op).or_default() += 1;
        std::fs::create_dir_all(&folder)
            .map_err(|error| cannot_write(&format!("`{}`", folder.display()), &error))?;
        Ok(folder.join(format!("{name}{}.mlir", run.info.name)))
    }
}

/// `fold-bn` as `FoldBn`. The heading has both, since tools that split dumps expect both.
fn title(name: &str) -> String {
    let capitalised = |word: &str| {
        word.chars()
            .take(1)
            .flat_map(char::to_uppercase)
            .chain(word.chars().skip(1))
            .collect::<String>()
    };
    name.split('-').map(capitalised).collect()
}
