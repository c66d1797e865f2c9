//! A list of passes, and its text.

mod options;

use std::fmt;

use rt_ir::{Diagnostic, Registry, Result, Span, Traits};
use rt_parser::{PipelineElement, parse_pipeline};

use crate::{Options, Pass, PassInfo};

/// The anchor that stands for every isolated op.
pub(crate) const ANY: &str = "any";

/// The op that a whole pipeline runs on.
const ROOT: &str = "builtin.module";

/// Passes in the order in which they run, some of them on the ops inside the root.
///
/// ```
/// let text = "builtin.module(infer-types)";
/// let pipeline = rt_passes::Pipeline::parse(text, rt_passes::PASSES, &rt_dialects::registry());
/// assert_eq!(pipeline.unwrap().to_string(), text);
/// ```
#[derive(Default)]
pub struct Pipeline {
    pub(crate) steps: Vec<Element>,
}

pub(crate) enum Element {
    Pass {
        info: &'static PassInfo,
        options: Options,
        pass: Box<dyn Pass>,
    },
    /// Steps that run on each op called `anchor` directly inside the present one.
    Nested {
        anchor: &'static str,
        steps: Vec<Element>,
    },
}

impl Pipeline {
    /// Reads `builtin.module(a,func.func(b{option=1}))`, or just what is inside the outer
    /// parentheses. The labels of an error point into `text`.
    pub fn parse(
        text: &str,
        passes: &[&'static PassInfo],
        registry: &Registry,
    ) -> Result<Pipeline> {
        let reader = Reader { text, passes, registry };
        let elements = parse_pipeline(text)?;
        let steps = match &elements[..] {
            [PipelineElement::Nested { anchor, elements }]
                if matches!(&text[anchor.range()], ROOT | ANY) =>
            {
                elements
            }
            _ => &elements,
        };
        reader.steps(steps).map(|steps| Pipeline { steps })
    }

    /// The one pass `info`, with `options` written as in `max-iterations=3 top-down`. A pass that
    /// has only one option may be given just its value.
    pub fn of(info: &'static PassInfo, options: &str) -> Result<Pipeline> {
        let mut pipeline = Pipeline::default();
        pipeline.push(info, options, &rt_dialects::registry()).map(|()| pipeline)
    }

    /// Adds a pass at the end, as [`Pipeline::of`] makes it, for a tool that knows `dialects`.
    pub fn push(
        &mut self,
        info: &'static PassInfo,
        options: &str,
        dialects: &Registry,
    ) -> Result<()> {
        Element::pass(info, options, dialects).map(|step| self.steps.push(step))
    }

    /// Adds a `pass` that was not made from options, such as a closure. `info` only names it.
    pub fn push_instance(&mut self, info: &'static PassInfo, pass: Box<dyn Pass>) {
        let options = Options::new(info, Registry::default());
        self.steps.push(Element::Pass { info, options, pass });
    }

    /// Adds the passes of `other` at the end.
    pub fn append(&mut self, other: Pipeline) {
        self.steps.extend(other.steps);
    }

    /// Every pass, at any depth.
    pub fn passes(&self) -> Vec<&'static PassInfo> {
        let (mut passes, mut pending) = (Vec::new(), Vec::from_iter(self.steps.iter().rev()));
        while let Some(step) = pending.pop() {
            match step {
                Element::Pass { info, .. } => passes.push(*info),
                Element::Nested { steps, .. } => pending.extend(steps.iter().rev()),
            }
        }
        passes
    }

    /// The text of each pass, or nested pipeline, at the top level.
    pub fn steps_as_text(&self) -> impl Iterator<Item = String> {
        self.steps.iter().map(|step| fmt::from_fn(|f| write_step(f, step, 0)).to_string())
    }
}

impl Element {
    fn pass(info: &'static PassInfo, options: &str, dialects: &Registry) -> Result<Element> {
        let options = options::parse(info, options, dialects)?;
        Ok(Element::Pass { info, pass: (info.create)(&options)?, options })
    }
}

struct Reader<'a> {
    text: &'a str,
    passes: &'a [&'static PassInfo],
    registry: &'a Registry,
}

impl Reader<'_> {
    fn steps(&self, elements: &[PipelineElement]) -> Result<Vec<Element>> {
        let step = |element: &PipelineElement| match element {
            PipelineElement::Pass { name, options } => self.pass(*name, *options),
            PipelineElement::Nested { anchor, elements } => {
                Ok(Element::Nested { anchor: self.anchor(*anchor)?, steps: self.steps(elements)? })
            }
        };
        elements.iter().map(step).collect()
    }

    fn pass(&self, span: Span, options: Option<Span>) -> Result<Element> {
        let name = &self.text[span.range()];
        let Some(&info) = self.passes.iter().find(|info| info.name == name) else {
            return Err(Diagnostic::error("pass::unknown", format!("there is no pass `{name}`"))
                .with_label(span.into(), "here")
                .with_suggestion(name, self.passes.iter().map(|info| info.name))
                .with_help("`rt-opt --list-passes` lists them all"));
        };
        let inside = options
            .map_or("", |braces| &self.text[braces.start as usize + 1..braces.end as usize - 1]);
        Element::pass(info, inside, self.registry)
            .map_err(|error| error.with_label(options.unwrap_or(span).into(), "here"))
    }

    fn anchor(&self, span: Span) -> Result<&'static str> {
        let name = &self.text[span.range()];
        let ops = self.registry.dialects().iter().flat_map(|dialect| dialect.ops);
        let isolated = ops.filter(|info| info.traits.contains(Traits::ISOLATED));
        let anchors: Vec<_> = isolated.map(|info| info.name).chain([ANY]).collect();
        anchors.iter().copied().find(|&anchor| anchor == name).ok_or_else(|| {
            Diagnostic::error("pass::pipeline", format!("passes cannot be nested under `{name}`"))
                .with_label(span.into(), format!("this must be one of {}", anchors.join(", ")))
                .with_suggestion(name, anchors)
        })
    }
}

/// The text that [`Pipeline::parse`] reads, with every option. `{:#}` puts each pass on a line.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_nested(f, ROOT, &self.steps, 0)
    }
}

fn write_nested(
    f: &mut fmt::Formatter<'_>,
    anchor: &str,
    steps: &[Element],
    depth: usize,
) -> fmt::Result {
    let new_line = |f: &mut fmt::Formatter<'_>, depth: usize| {
        if f.alternate() { write!(f, "\n{}", "  ".repeat(depth)) } else { Ok(()) }
    };
    write!(f, "{anchor}(")?;
    for (position, step) in steps.iter().enumerate() {
        f.write_str(if position > 0 { "," } else { "" })?;
        new_line(f, depth + 1)?;
        write_step(f, step, depth + 1)?;
    }
    new_line(f, depth)?;
    f.write_str(")")
}

fn write_step(f: &mut fmt::Formatter<'_>, step: &Element, depth: usize) -> fmt::Result {
    match step {
        Element::Pass { info, options, .. } => {
            write!(f, "{}{}", info.name, options::print(options))
        }
        Element::Nested { anchor, steps } => write_nested(f, anchor, steps, depth),
    }
}
