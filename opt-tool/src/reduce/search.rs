//! Trying edits, and keeping those after which the test still fails.

use std::collections::HashSet;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::Duration;

use indicatif::ProgressBar;
use rt_dialects::func::{Func, Return};
use rt_ir::infer::Shapes;
use rt_ir::{Module, Result};
use rt_parser::PrintOptions;

use super::test::Test;
use crate::progress::style;
use crate::progress::to_stderr;
use rt_compiler::files::write_whole;

pub struct Search<'a> {
    /// The smallest module on which the test has failed.
    pub best: Module,
    test: Test,
    options: PrintOptions,
    output: Option<&'a Path>,
    /// Whether the model's shapes all fit. If so, those of each candidate must.
    was_sound: bool,
    /// The hash of each text that has been tested. None is tried twice, so the search ends.
    tried: HashSet<u64>,
    hasher: RandomState,
    gains: usize,
    bar: ProgressBar,
}

/// How large a module is.
pub struct Size {
    /// Without the module, functions and returns, which every program has.
    pub ops: usize,
    weight_bytes: usize,
}

impl<'a> Search<'a> {
    pub fn start(
        model: Module,
        test: Test,
        options: PrintOptions,
        output: Option<&'a Path>,
    ) -> Result<Search<'a>> {
        let bar = ProgressBar::new(1)
            .with_style(style("{spinner} {elapsed:>3} {prefix:18} {bar:24} {wide_msg}"));
        bar.enable_steady_tick(Duration::from_millis(100));
        bar.set_prefix("the whole model");
        let mut search = Search {
            was_sound: Shapes::of(&model).is_sound(),
            best: model,
            test,
            options,
            output: output.filter(|path| *path != Path::new("-")),
            tried: HashSet::new(),
            hasher: RandomState::new(),
            gains: 0,
            bar,
        };
        let text = search.text(&search.best);
        search.tried.insert(search.hasher.hash_one(&text));
        let failure = search.test.start(&text)?;
        search.bar.suspend(|| to_stderr(&format!("note: the failure to keep is {failure}\n")));
        search.save(&text).map(|()| search)
    }

    /// Writes the result, and gives its size and the number of tests.
    pub fn finish(self) -> Result<(Size, usize)> {
        self.bar.finish_and_clear();
        if self.output.is_none_or(|path| !path.is_file()) {
            write_whole(self.output, |out| out.write_all(self.text(&self.best).as_bytes()))?;
        }
        Ok((Size::of(&self.best), self.test.runs))
    }

    /// How many edits have been kept.
    pub fn gains(&self) -> usize {
        self.gains
    }

    /// Shows that `done` of `total` tries at `step` are over.
    pub fn show(&self, step: &'static str, done: usize, total: usize) {
        self.bar.set_prefix(step);
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
    }

    /// Keeps what `edit` makes of the best module, if that is valid and the test still fails on it.
    /// The edit gives `None` if it does not apply. Handles are the same in both modules.
    pub fn attempt(&mut self, edit: impl FnOnce(&mut Module) -> Option<()>) -> Result<bool> {
        let mut candidate = self.best.clone();
        let is_valid = |module: &Module| {
            rt_ir::verify(module).is_ok() && (!self.was_sound || Shapes::of(module).is_sound())
        };
        if edit(&mut candidate).is_none() || !is_valid(&candidate) {
            return Ok(false);
        }
        candidate.drop_unused_weights();
        let text = self.text(&candidate);
        self.bar.set_message(format!("{}, {} tests", Size::of(&self.best), self.test.runs));
        if !self.tried.insert(self.hasher.hash_one(&text)) || !self.test.still_fails(&text)? {
            return Ok(false);
        }
        (self.best, self.gains) = (candidate, self.gains + 1);
        self.save(&text).map(|()| true)
    }

    /// Whether the test fails on what `edit` makes of the best module, which stays as it is.
    pub fn would_fail(&mut self, edit: impl FnOnce(&mut Module) -> Option<()>) -> Result<bool> {
        let mut candidate = self.best.clone();
        if edit(&mut candidate).is_none() {
            return Ok(false);
        }
        self.test.still_fails(&self.text(&candidate))
    }

    /// Tries `edit` on all that `list` finds, then on each half, and so on down to single items.
    /// It goes from the last to the first, since dropping an op's users frees that op.
    pub fn in_chunks<T>(
        &mut self,
        step: &'static str,
        list: impl Fn(&Module) -> Vec<T>,
        edit: impl Fn(&mut Module, &[T]) -> Option<()>,
    ) -> Result<()> {
        let mut items = list(&self.best);
        let mut size = items.len();
        while size > 0 {
            let (total, mut end) = (items.len(), items.len());
            while end > 0 {
                self.show(step, total.saturating_sub(end), total);
                let start = end.saturating_sub(size);
                if self.attempt(|module| edit(module, &items[start..end]))? {
                    items = list(&self.best);
                }
                end = start.min(items.len());
            }
            size = if size == 1 { 0 } else { size.min(items.len()).div_ceil(2) };
        }
        Ok(())
    }

    fn text(&self, module: &Module) -> String {
        rt_parser::print_op(module, module.root(), &self.options)
    }

    /// A file can be replaced again and again, so an interrupted search loses nothing. A pipe cannot.
    fn save(&self, text: &str) -> Result<()> {
        match self.output.filter(|path| path.is_file() || !path.exists()) {
            Some(path) => write_whole(Some(path), |out| out.write_all(text.as_bytes())),
            None => Ok(()),
        }
    }
}

impl Drop for Search<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Size {
    pub fn of(module: &Module) -> Size {
        let ops = module.walk(module.root()).into_iter().skip(1);
        let ops = ops.filter(|&op| !module.is::<Func>(op) && !module.is::<Return>(op)).count();
        Size { ops, weight_bytes: module.weights().map(|(_, bytes)| bytes.len()).sum() }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} op{}", self.ops, if self.ops == 1 { "" } else { "s" })?;
        match self.weight_bytes {
            0 => Ok(()),
            bytes => write!(f, " and {} of weights", indicatif::HumanBytes(bytes as u64)),
        }
    }
}
