//! What the user can ask to see while passes run: dumps, times and statistics.

mod dumps;

use std::fmt::Write;
use std::time::{Duration, Instant};

use rt_ir::{Diagnostic, Module, Result};
use rt_passes::{Observer, PassReport, PassRun};

use self::dumps::Dumps;
use crate::flags::{CommonFlags, WatchFlags};
use crate::semantics::SemanticsFlags;
use rt_compiler::semantics::{Sample, Semantics};

/// The width of a report's heading, as upstream draws it.
const HEADING_WIDTH: usize = 79;

pub struct Instruments<'a> {
    flags: &'a WatchFlags,
    dumps: Dumps<'a>,
    semantics_flags: &'a SemanticsFlags,
    /// The inputs that `--verify-semantics` runs on.
    pub sample: Sample,
    /// The check of the present module.
    pub semantics: Option<Semantics>,
    start: Instant,
    /// How many pipelines have been started.
    pipelines: usize,
    rows: Vec<Row>,
    /// How many ops the running pass started with.
    ops_before: usize,
}

/// A phase of the tool, or one place in a pipeline, summed over the ops that it ran on.
#[derive(Default)]
struct Row {
    name: String,
    /// The number of a pass's pipeline, and its path there.
    place: Option<(usize, Vec<usize>)>,
    time: Duration,
    counts: Vec<(&'static str, usize)>,
}

impl<'a> Instruments<'a> {
    pub fn new(flags: &'a CommonFlags) -> Instruments<'a> {
        let dumps = Dumps::new(flags);
        Instruments {
            flags: &flags.watch,
            dumps,
            semantics_flags: &flags.semantics,
            sample: Sample::default(),
            semantics: None,
            start: Instant::now(),
            pipelines: 0,
            rows: Vec::new(),
            ops_before: 0,
        }
    }

    pub fn start_module(&mut self) {
        self.semantics = self.semantics_flags.options(&self.sample).map(Semantics::new);
    }

    pub fn judge(
        &mut self,
        run: &PassRun,
        module: &Module,
        notices: &[Diagnostic],
    ) -> Vec<Diagnostic> {
        let Some(semantics) = &mut self.semantics else { return Vec::new() };
        let start = Instant::now();
        let findings = semantics.judge(run, module, notices);
        self.add_time("Semantics", start.elapsed());
        findings
    }

    pub fn start_pipeline(&mut self) {
        self.pipelines += 1;
    }

    pub fn add_time(&mut self, phase: &str, time: Duration) {
        self.row(phase, None).time += time;
    }

    pub fn before(&mut self, run: &PassRun, module: &Module) {
        self.dumps.before(run, module);
        if let Some(semantics) = &mut self.semantics {
            semantics.before(run, module);
        }
        if self.flags.statistics {
            self.ops_before = module.walk(run.op).len();
        }
    }

    pub fn after(&mut self, run: &PassRun, module: &Module, report: &PassReport) {
        self.dumps.after(run, module, report.has_failed);
        if !self.flags.timing && !self.flags.statistics {
            return;
        }
        self.add_time("Verifier", report.verifier_time);
        let sizes = [("ops before", self.ops_before), ("ops after", module.walk(run.op).len())];
        let name = if run.op == module.root() {
            run.info.name.to_owned()
        } else {
            format!("{} (on {})", run.info.name, module.op_name(run.op))
        };
        let row = self.row(&name, Some((self.pipelines, run.path.to_vec())));
        row.time += report.time;
        for &(name, amount) in sizes.iter().chain(report.counts) {
            match row.counts.iter_mut().find(|(key, _)| *key == name) {
                Some((_, total)) => *total += amount,
                None => row.counts.push((name, amount)),
            }
        }
    }

    /// The first dump that could not be written.
    pub fn take_error(&mut self) -> Result<()> {
        self.dumps.error.take().map_or(Ok(()), Err)
    }

    /// The reports that were asked for.
    pub fn reports(&self) -> String {
        let statistics = if self.flags.statistics { Some(self.statistics()) } else { None };
        statistics.into_iter().chain(self.flags.timing.then(|| self.timing())).collect()
    }

    fn row(&mut self, name: &str, place: Option<(usize, Vec<usize>)>) -> &mut Row {
        let found = self.rows.iter().position(|row| row.name == name && row.place == place);
        let position = found.unwrap_or_else(|| {
            self.rows.push(Row { name: name.to_owned(), place, ..Row::default() });
            self.rows.len() - 1
        });
        &mut self.rows[position]
    }

    fn statistics(&self) -> String {
        let mut out = heading("Pass statistics report");
        for row in self.rows.iter().filter(|row| row.place.is_some()) {
            _ = writeln!(out, "{}", row.name);
            for (name, count) in &row.counts {
                _ = writeln!(out, "  (S) {count:>7} {name}");
            }
        }
        out + "\n"
    }

    fn timing(&self) -> String {
        let total = self.start.elapsed();
        let rest = total.saturating_sub(self.rows.iter().map(|row| row.time).sum());
        let mut out = heading("Execution time report");
        _ = writeln!(out, "  Total Execution Time: {:.4} seconds\n", total.as_secs_f64());
        _ = writeln!(out, "  ----Wall Time----  ----Name----");
        let rows = self.rows.iter().map(|row| (row.name.as_str(), row.time));
        for (name, time) in rows.chain([("Rest", rest), ("Total", total)]) {
            let percent = 100.0 * time.div_duration_f64(total);
            _ = writeln!(out, "  {:8.4} ({percent:5.1}%)  {name}", time.as_secs_f64());
        }
        out
    }
}

fn heading(title: &str) -> String {
    let rule = format!("==={}===", "-".repeat(HEADING_WIDTH - 6));
    let title = format!("{:^HEADING_WIDTH$}", format!("... {title} ..."));
    format!("{rule}\n{}\n{rule}\n", title.trim_end())
}
