//! Running a pipeline.

use std::time::{Duration, Instant};

use rt_ir::analysis::Analyses;
use rt_ir::{Diagnostic, Module, Op, Result, Revision, Severity, Traits};

use crate::carry::Carried;
use crate::pipeline::{ANY, Element};
use crate::{Pass, PassContext, PassInfo, Pipeline};

/// Watches passes run. `()` watches nothing.
pub trait Observer {
    /// Whether the IR is verified after each pass, so that a broken pass is caught in the act.
    fn verifies_each(&self) -> bool {
        true
    }

    /// A pass is about to run.
    fn before(&mut self, _run: &PassRun, _module: &Module) {}

    /// Judges what a pass that reported `notices` has left. An error in the result fails the pass.
    fn judge(
        &mut self,
        _run: &PassRun,
        _module: &Module,
        _notices: &[Diagnostic],
    ) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// A pass has run. If it failed, the IR may not be valid.
    fn after(&mut self, _run: &PassRun, _module: &Module, _report: &PassReport) {}
}

impl Observer for () {}

/// One pass on one op.
#[non_exhaustive]
pub struct PassRun<'a> {
    /// The pass.
    pub info: &'static PassInfo,
    /// The op that it runs on.
    pub op: Op,
    /// Where it stands in the pipeline: a position for each level of nesting.
    pub path: &'a [usize],
}

/// How a [`PassRun`] went.
#[non_exhaustive]
pub struct PassReport<'a> {
    /// Whether the pass, or the verifier after it, found an error.
    pub has_failed: bool,
    /// Its warnings and remarks. Errors are the result of [`Pipeline::run`].
    pub notices: &'a [Diagnostic],
    /// What it counted.
    pub counts: &'a [(&'static str, usize)],
    /// How long it took.
    pub time: Duration,
    /// How long the verifier then took.
    pub verifier_time: Duration,
}

impl Pipeline {
    /// Runs the passes on `module`, up to the first that fails.
    pub fn run(
        &self,
        module: &mut Module,
        observer: &mut dyn Observer,
    ) -> Result<(), Vec<Diagnostic>> {
        self.run_on(module, module.root(), observer)
    }

    /// Runs the passes on `op` and what is inside it.
    pub fn run_on(
        &self,
        module: &mut Module,
        op: Op,
        observer: &mut dyn Observer,
    ) -> Result<(), Vec<Diagnostic>> {
        Manager {
            module,
            observer,
            path: Vec::new(),
            analyses: Analyses::default(),
            verified: None,
        }
        .steps(&self.steps, op)
    }
}

struct Manager<'a> {
    module: &'a mut Module,
    observer: &'a mut dyn Observer,
    path: Vec<usize>,
    analyses: Analyses,
    /// The op that was last verified, and when. A pass that changes nothing cannot spoil it.
    verified: Option<(Op, Revision)>,
}

impl Manager<'_> {
    fn steps(&mut self, steps: &[Element], op: Op) -> Result<(), Vec<Diagnostic>> {
        for (position, step) in steps.iter().enumerate() {
            self.path.push(position);
            match step {
                Element::Pass { info, pass, .. } => self.pass(info, &**pass, op)?,
                Element::Nested { anchor, steps } => self.nested(anchor, steps, op)?,
            }
            self.path.pop();
        }
        Ok(())
    }

    /// The ops are independent, so one that fails does not hide the faults of the next.
    fn nested(
        &mut self,
        anchor: &str,
        steps: &[Element],
        parent: Op,
    ) -> Result<(), Vec<Diagnostic>> {
        let module = &*self.module;
        let is_anchor = |&op: &Op| {
            module.has_traits(op, Traits::ISOLATED)
                && (anchor == ANY || module.op_name(op) == anchor)
        };
        let blocks = module.regions(parent).iter().flat_map(|&region| module.blocks(region));
        let anchors: Vec<_> =
            blocks.flat_map(|&block| module.ops(block)).filter(is_anchor).collect();
        let (depth, mut errors) = (self.path.len(), Vec::new());
        for op in anchors {
            if !self.module.is_erased(op) {
                errors.extend(self.steps(steps, op).err().into_iter().flatten());
                self.path.truncate(depth);
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn pass(
        &mut self,
        info: &'static PassInfo,
        pass: &dyn Pass,
        op: Op,
    ) -> Result<(), Vec<Diagnostic>> {
        let run = PassRun { info, op, path: &self.path };
        self.observer.before(&run, self.module);

        let mut cx = PassContext::default();
        cx.analyses = std::mem::take(&mut self.analyses);
        let start = Instant::now();
        let carried = pass.carries_attributes().then(|| Carried::before(self.module));
        match (pass.run(&mut cx, self.module, op), carried) {
            (Err(error), _) => cx.emit(error),
            (Ok(()), Some(carried)) => carried.hand_on(self.module, op),
            (Ok(()), None) => {}
        }
        let time = start.elapsed();
        self.analyses = std::mem::take(&mut cx.analyses);
        let is_error = |diagnostic: &Diagnostic| diagnostic.severity() == Severity::Error;
        let (mut errors, mut notices): (Vec<_>, Vec<_>) =
            cx.take_diagnostics().into_iter().partition(is_error);
        let state = Some((op, self.module.revision()));
        if errors.is_empty() && self.observer.verifies_each() && self.verified != state {
            self.verified = state;
            let faults = rt_ir::verify_op(self.module, op).err().into_iter().flatten();
            let blame = format!(
                "the IR was valid before `--{}`; --mlir-print-ir-after-failure shows it after",
                info.name
            );
            errors.extend(faults.map(|fault| fault.with_help(&blame)));
        }

        let verifier_time = start.elapsed() - time;
        if errors.is_empty() {
            for finding in self.observer.judge(&run, self.module, &notices) {
                if is_error(&finding) { &mut errors } else { &mut notices }.push(finding);
            }
        }

        let has_failed = !errors.is_empty();
        let report =
            PassReport { has_failed, notices: &notices, counts: cx.counts(), time, verifier_time };
        self.observer.after(&run, self.module, &report);
        if has_failed { Err(errors) } else { Ok(()) }
    }
}
