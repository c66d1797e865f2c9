//! Which ops a conversion must replace.

use rt_ir::definition::Fields;
use rt_ir::{Module, Op};

/// Rules that make ops legal or illegal. The last rule that speaks of an op decides, and an op that
/// none speaks of is legal.
#[derive(Default)]
pub struct ConversionTarget {
    rules: Vec<Box<Rule>>,
}

type Rule = dyn Fn(&Module, Op) -> Option<bool>;

impl ConversionTarget {
    /// A target for which every op is illegal until a rule says otherwise.
    pub fn nothing_legal() -> ConversionTarget {
        ConversionTarget::default().illegal_if(|_, _| true)
    }

    /// Lets the ops of the dialect called `name` stay.
    pub fn legal_dialect(self, name: &'static str) -> ConversionTarget {
        self.legal_if(move |module, op| module.kind(op).dialect() == name)
    }

    /// Makes the ops of the dialect called `name` go.
    pub fn illegal_dialect(self, name: &'static str) -> ConversionTarget {
        self.illegal_if(move |module, op| module.kind(op).dialect() == name)
    }

    /// Lets the op `T` stay.
    pub fn legal_op<T: Fields>(self) -> ConversionTarget {
        self.legal_if(|module, op| module.is::<T>(op))
    }

    /// Makes the op `T` go.
    pub fn illegal_op<T: Fields>(self) -> ConversionTarget {
        self.illegal_if(|module, op| module.is::<T>(op))
    }

    /// Lets the ops that pass `test` stay.
    pub fn legal_if(self, test: impl Fn(&Module, Op) -> bool + 'static) -> ConversionTarget {
        self.with_rule(test, true)
    }

    /// Makes the ops that pass `test` go.
    pub fn illegal_if(self, test: impl Fn(&Module, Op) -> bool + 'static) -> ConversionTarget {
        self.with_rule(test, false)
    }

    /// Whether `op` may stay.
    pub fn is_legal(&self, module: &Module, op: Op) -> bool {
        self.rules.iter().rev().find_map(|rule| rule(module, op)).unwrap_or(true)
    }

    fn with_rule(mut self, test: impl Fn(&Module, Op) -> bool + 'static, is_legal: bool) -> Self {
        self.rules
            .push(Box::new(move |module, op| if test(module, op) { Some(is_legal) } else { None }));
        self
    }
}
