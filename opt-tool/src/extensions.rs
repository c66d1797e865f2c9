//! Plugins, and the passes that are placed in the default pipeline.

mod flags;

use std::path::Path;
use std::rc::Rc;

use rt_ir::{Diagnostic, Module, Result, Severity};
use rt_lowering::{Stage, Step};
use rt_passes::plugin::Plugin;
use rt_passes::{ExtensionPoint, PassInfo, Pipeline};

pub use self::flags::{ExtensionFlags, add_shared_pass_flags, pass_flag};
use crate::Toolkit;
use crate::session::{Outcome, Session};

impl Toolkit {
    /// Adds the pass `info`, and puts it at `point` of the default pipeline.
    pub fn place(&mut self, point: ExtensionPoint, info: &'static PassInfo) {
        if self.passes.iter().all(|known| known.name != info.name) {
            self.passes.push(info);
        }
        self.placed.push((point, info));
    }

    /// Adds the passes of the plugin at `path`, as `--load-pass-plugin` does.
    pub fn load_plugin(&mut self, path: &Path) -> Result<()> {
        for &(info, point) in Plugin::load(path)?.passes() {
            match self.passes.iter().find(|known| known.name == info.name) {
                Some(&known) if std::ptr::eq(known, info) => {}
                Some(_) => return Err(name_is_taken(path, info)),
                None => {
                    self.passes.push(info);
                    self.placed.extend(point.map(|point| (point, info)));
                }
            }
        }
        Ok(())
    }
}

fn name_is_taken(plugin: &Path, info: &PassInfo) -> Diagnostic {
    let (path, name) = (plugin.display(), info.name);
    let message = format!("cannot load the plugin `{path}`: there is already a `--{name}`");
    Diagnostic::error("plugin::name", message).with_help("give its pass another name")
}

/// The passes that join the default pipeline in one run of a tool.
#[derive(Default)]
pub struct Extensions(Vec<Placement>);

struct Placement {
    /// `None` is before the whole of the default pipeline.
    point: Option<ExtensionPoint>,
    pipeline: Rc<Pipeline>,
    origin: Origin,
    /// Whether it has run, or the user has been told that it will not.
    is_settled: bool,
}

impl Placement {
    fn passes(&self) -> String {
        self.pipeline.steps_as_text().collect::<Vec<_>>().join(",")
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The toolkit or a plugin puts it there.
    Default,
    /// `--pass-at`.
    Placed,
    /// The pass's own flag.
    Flag,
}

impl Extensions {
    /// What the session's toolkit and flags ask for.
    pub fn new(session: &Session) -> Outcome<Extensions> {
        let (flags, placed) = (&session.flags.extensions, &session.toolkit.placed);
        let mut extensions = Extensions::default();
        let has_flag =
            |info: &PassInfo| flags.passes.0.iter().any(|(_, name, _)| *name == info.name);
        for &(point, info) in placed.iter().filter(|(_, info)| !has_flag(info)) {
            extensions.add(Some(point), one_pass(session, info.name, "")?, Origin::Default);
        }
        for (_, name, options) in &flags.passes.0 {
            let point = placed.iter().find(|(_, info)| info.name == *name).map(|&(point, _)| point);
            extensions.add(point, one_pass(session, name, options)?, Origin::Flag);
        }
        for (point, text) in &flags.pass_at {
            extensions.add(Some(*point), session.pipeline(text)?, Origin::Placed);
        }
        Ok(extensions)
    }

    /// Gives up the passes that have their own flags, in order, to a tool that runs them itself.
    pub fn take_flagged(&mut self) -> impl Iterator<Item = Rc<Pipeline>> {
        self.0.extract_if(.., |it| it.origin == Origin::Flag).map(|it| it.pipeline)
    }

    /// A pass that the user names runs where they say, and not also at its default place.
    pub fn overrule(&mut self, pipeline: &Pipeline) {
        let named = pipeline.passes();
        let is_named = |info: &&PassInfo| named.iter().any(|other| other.name == info.name);
        self.0.retain(|it| {
            it.origin != Origin::Default || !it.pipeline.passes().iter().any(is_named)
        });
    }

    fn add(&mut self, point: Option<ExtensionPoint>, pipeline: Pipeline, origin: Origin) {
        if origin != Origin::Default {
            self.overrule(&pipeline);
        }
        self.0.push(Placement { point, pipeline: Rc::new(pipeline), origin, is_settled: false });
    }

    fn reach(&mut self, point: Option<ExtensionPoint>) -> Vec<Rc<Pipeline>> {
        let here = self.0.iter_mut().filter(|placement| placement.point == point);
        let start = |placement: &mut Placement| {
            placement.is_settled = true;
            placement.pipeline.clone()
        };
        here.map(start).collect()
    }

    /// A warning for each pass that the user placed at a point that the run has not come to.
    pub fn unreached(&self) -> Vec<Diagnostic> {
        let warn = |placement: &Placement| {
            let (passes, point) = (placement.passes(), placement.point?.name());
            let message = format!("`{passes}` does not run: lowering does not get to `{point}`");
            Some(Diagnostic::new(Severity::Warning, "pass::skipped", message))
        };
        self.0
            .iter()
            .filter(|it| it.origin == Origin::Placed && !it.is_settled)
            .filter_map(warn)
            .collect()
    }

    /// A warning for each pass that the user placed before `first`, where this input starts.
    fn left_behind(&mut self, first: ExtensionPoint) -> Vec<Diagnostic> {
        let is_asked = |it: &&mut Placement| it.origin != Origin::Default && !it.is_settled;
        let warn = |placement: &mut Placement| {
            let point = placement.point.filter(|&point| point < first)?.name();
            placement.is_settled = true;
            let passes = placement.passes();
            let message = format!("`{passes}` does not run: the input is already past `{point}`");
            let warning = Diagnostic::new(Severity::Warning, "pass::skipped", message);
            Some(warning.with_help("start from the model, or from a dump of an earlier stage"))
        };
        self.0.iter_mut().filter(is_asked).filter_map(warn).collect()
    }
}

fn one_pass(session: &Session, name: &str, options: &str) -> Outcome<Pipeline> {
    let Toolkit { passes, dialects, .. } = session.toolkit;
    let info = passes.iter().find(|info| info.name == name).expect("only a known pass has a flag");
    let mut pipeline = Pipeline::default();
    pipeline.push(info, options, dialects).map_err(|error| session.misused(&error))?;
    Ok(pipeline)
}

/// Takes `module` to `goal` by the default pipeline, with the passes that are placed in it.
pub fn lower(session: &mut Session, module: &mut Module, goal: Stage) -> Outcome {
    for pipeline in session.extensions.reach(None) {
        session.run_passes(&pipeline, module)?;
    }
    let first = match Stage::of(module) {
        Stage::Graph => ExtensionPoint::GraphStart,
        Stage::Tloop => ExtensionPoint::TloopLowering,
        Stage::Vector => ExtensionPoint::VectorEnd,
    };
    session.extensions.left_behind(first).into_iter().for_each(|warning| session.report(warning));

    let mut waiting = Vec::new();
    for step in rt_lowering::steps(module, goal) {
        let point = match step {
            Step::Pass(name) => {
                if session.flags.extensions.skip_pass.iter().all(|skipped| skipped != name) {
                    waiting.push(name);
                }
                continue;
            }
            Step::Point(point) => point,
        };
        let placed = session.extensions.reach(Some(point));
        if !placed.is_empty() {
            session.run_passes(&session.pipeline(&waiting.join(","))?, module)?;
            placed.iter().try_for_each(|pipeline| session.run_passes(pipeline, module))?;
            waiting = vec![point.clean_up()];
        }
    }
    session.run_passes(&session.pipeline(&waiting.join(","))?, module)
}
