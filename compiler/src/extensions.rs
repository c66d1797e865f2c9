//! Changes to the default pipeline for one compilation.

use std::rc::Rc;

use rt_ir::{Diagnostic, Severity};
use rt_passes::{ExtensionPoint, PassInfo, Pipeline};

use crate::error::Result;
use crate::toolkit::Toolkit;

/// The passes that join the default pipeline, and those that are left out of it.
///
/// ```
/// use rt_compiler::passes::ExtensionPoint;
/// use rt_compiler::{Extensions, Toolkit};
///
/// let toolkit = Toolkit::default();
/// let mut extensions = Extensions::new(&toolkit)?;
/// extensions.skip("winograd")?;
/// extensions.place(ExtensionPoint::VectorEnd, toolkit.parse_pipeline("canonicalize,cse")?);
/// # Ok::<(), rt_compiler::Error>(())
/// ```
#[derive(Default)]
pub struct Extensions {
    placements: Vec<Placement>,
    skipped: Vec<&'static str>,
    /// The passes that may be skipped.
    optimisations: Vec<&'static str>,
}

struct Placement {
    /// `None` is before the whole of the default pipeline.
    point: Option<ExtensionPoint>,
    pipeline: Rc<Pipeline>,
    origin: Origin,
    /// Whether it has run, or the user has been told that it will not.
    is_settled: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The toolkit or a plugin puts it there.
    Toolkit,
    /// The user named the pass, and left the place to the toolkit.
    Enabled,
    /// The user named the place too.
    Placed,
}

impl Extensions {
    /// The passes that `toolkit` and its plugins have [placed](Toolkit::place).
    pub fn new(toolkit: &Toolkit) -> Result<Extensions> {
        Extensions::with_passes(toolkit, &[])
    }

    /// Those, and the `passes` with these names and options. Each of the latter runs where the
    /// toolkit has placed it, or else before the default pipeline.
    pub fn with_passes(toolkit: &Toolkit, passes: &[(&str, &str)]) -> Result<Extensions> {
        let optimisations = toolkit.pipeline.optimisations();
        let mut extensions = Extensions { optimisations, ..Extensions::default() };
        for &(point, info) in &toolkit.placed {
            if passes.iter().all(|&(name, _)| name != info.name) {
                extensions.add(Some(point), toolkit.one_pass(info.name, "")?, Origin::Toolkit);
            }
        }
        for &(name, options) in passes {
            let placed = toolkit.placed.iter().find(|(_, info)| info.name == name);
            let point = placed.map(|&(point, _)| point);
            extensions.add(point, toolkit.one_pass(name, options)?, Origin::Enabled);
        }
        Ok(extensions)
    }

    /// Runs `pipeline` at `point`. Its passes no longer run where the toolkit has placed them.
    pub fn place(&mut self, point: ExtensionPoint, pipeline: Pipeline) {
        self.overrule(&pipeline);
        self.add(Some(point), pipeline, Origin::Placed);
    }

    /// Leaves the optimisation `name` out of the default pipeline.
    pub fn skip(&mut self, name: &str) -> Result<()> {
        let Some(&known) = self.optimisations.iter().find(|&&known| known == name) else {
            let message = format!("`{name}` is not an optimisation of the default pipeline");
            let error = Diagnostic::error("pass::unknown", message)
                .with_suggestion(name, self.optimisations.iter().copied())
                .with_help(format!("these can be skipped: {}", self.optimisations.join(", ")));
            return Err(error.into());
        };
        self.skipped.push(known);
        Ok(())
    }

    /// Takes the passes of `pipeline` from the toolkit's places, since the caller runs them itself.
    pub fn overrule(&mut self, pipeline: &Pipeline) {
        let named = pipeline.passes();
        let is_named = |info: &&PassInfo| named.iter().any(|other| other.name == info.name);
        self.placements.retain(|it| {
            it.origin != Origin::Toolkit || !it.pipeline.passes().iter().any(is_named)
        });
    }

    /// Hands over the passes of [`Extensions::with_passes`], in order, for the caller to run itself.
    pub fn take_named_passes(&mut self) -> Vec<Rc<Pipeline>> {
        let enabled = self.placements.extract_if(.., |it| it.origin == Origin::Enabled);
        enabled.map(|placement| placement.pipeline).collect()
    }

    /// A warning for each pipeline that was placed at a point that no lowering has come to.
    pub fn unreached(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for placement in &self.placements {
            if let Some(point) = placement.point
                && placement.origin == Origin::Placed
                && !placement.is_settled
            {
                warnings.push(
                    placement.warning(&format!("lowering does not get to `{}`", point.name())),
                );
            }
        }
        warnings
    }

    pub(crate) fn skips(&self, name: &str) -> bool {
        self.skipped.contains(&name)
    }

    /// What is to run at `point`.
    pub(crate) fn reach(&mut self, point: Option<ExtensionPoint>) -> Vec<Rc<Pipeline>> {
        let mut pipelines = Vec::new();
        for placement in self.placements.iter_mut().filter(|it| it.point == point) {
            placement.is_settled = true;
            pipelines.push(placement.pipeline.clone());
        }
        pipelines
    }

    /// A warning for each pass that the user wants before `first`, where the input starts.
    pub(crate) fn left_behind(&mut self, first: ExtensionPoint) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for placement in &mut self.placements {
            if let Some(point) = placement.point
                && point < first
                && placement.origin != Origin::Toolkit
                && !placement.is_settled
            {
                placement.is_settled = true;
                let warning =
                    placement.warning(&format!("the input is already past `{}`", point.name()));
                warnings.push(
                    warning.with_help("start from the model, or from a dump of an earlier stage"),
                );
            }
        }
        warnings
    }

    fn add(&mut self, point: Option<ExtensionPoint>, pipeline: Pipeline, origin: Origin) {
        self.placements.push(Placement {
            point,
            pipeline: Rc::new(pipeline),
            origin,
            is_settled: false,
        });
    }
}

impl Placement {
    fn warning(&self, reason: &str) -> Diagnostic {
        let passes: Vec<_> = self.pipeline.steps_as_text().collect();
        let message = format!("`{}` does not run: {reason}", passes.join(","));
        Diagnostic::new(Severity::Warning, "pass::skipped", message)
    }
}
