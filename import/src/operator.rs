//! A row in a format's table of operators.

use rt_ir::Value;

use crate::builder::Builder;
use crate::refusal::{Reason, Refusal, Result, invalid, list};

/// What one format says of each operator, beyond what all of them do.
pub trait OperatorSet: Copy {
    /// One use of an operator in a model.
    type Node<'a>;
}

/// How one operator becomes graph ops.
pub struct Operator<P: OperatorSet> {
    pub name: &'static str,
    /// What is refused, for the support page.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the page"))]
    pub limits: &'static str,
    pub particulars: P,
    /// Every attribute that the translation honours, or that cannot change its result.
    /// A node with any other is refused.
    attributes: &'static str,
    translation: Translation<P>,
}

pub type ToOne<P> = fn(&mut Builder, &<P as OperatorSet>::Node<'_>) -> Result<Value>;
pub type ToMany<P> = fn(&mut Builder, &<P as OperatorSet>::Node<'_>) -> Result<Vec<Value>>;

pub enum Translation<P: OperatorSet> {
    One(ToOne<P>),
    Many(ToMany<P>),
}

/// In place of the most inputs that an operator takes.
pub const ANY: usize = usize::MAX;

impl<P: OperatorSet> Operator<P> {
    pub const fn new(name: &'static str, particulars: P, translation: Translation<P>) -> Self {
        Self { name, limits: "", particulars, attributes: "", translation }
    }

    /// Names the attributes, with spaces between them.
    pub const fn with(self, attributes: &'static str) -> Self {
        Self { attributes, ..self }
    }

    pub const fn limits(self, limits: &'static str) -> Self {
        Self { limits, ..self }
    }

    pub fn attributes(&self) -> impl Iterator<Item = &'static str> + Clone + use<P> {
        self.attributes.split_whitespace()
    }

    /// Refuses a node of the operator that is `called` so, if it is `given` an unknown attribute.
    pub fn check_attributes<'a>(
        &self,
        called: &str,
        mut given: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let is_unknown = |name: &&str| self.attributes().all(|known| known != *name);
        let Some(name) = given.find(is_unknown) else { return Ok(()) };
        Err(Refusal::new(Reason::Unsupported, format!("it has the unknown attribute `{name}`"))
            .help(format!("the attributes of {called} are {}", list(self.attributes())))
            .suggest(name, self.attributes()))
    }

    /// The outputs of `node`.
    pub fn apply(&self, b: &mut Builder, node: &P::Node<'_>) -> Result<Vec<Value>> {
        match self.translation {
            Translation::One(translate) => Ok(vec![translate(b, node)?]),
            Translation::Many(translate) => translate(b, node),
        }
    }
}

pub fn check_input_count(count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(invalid(format!("it has {count} inputs, but takes at most {limit}")));
    }
    Ok(())
}
