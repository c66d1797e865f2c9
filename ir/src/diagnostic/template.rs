//! Messages with gaps for the numbers that only a run can tell.

use crate::Expr;

/// The message of a run-time check. Its text has `{}` for each value, and `{{` for a brace.
#[derive(Clone, Debug, Default)]
pub struct Template {
    /// The text before each value, and after the last.
    parts: Vec<String>,
    values: Vec<Expr>,
}

impl Template {
    /// Adds `text`, which stays as it is.
    pub fn text(mut self, text: &str) -> Template {
        self.parts.resize(self.values.len() + 1, String::new());
        self.parts[self.values.len()].push_str(text);
        self
    }

    /// Adds the number that `value` is in the run. A constant goes into the text.
    pub fn value(self, value: Expr) -> Template {
        if let Some(constant) = value.as_constant() {
            return self.text(&constant.to_string());
        }
        let mut template = self.text("");
        template.values.push(value);
        template
    }

    /// What goes into the gaps, in order.
    pub fn values(&self) -> &[Expr] {
        &self.values
    }

    /// The text with its gaps. Without any, it is not escaped, since a run then leaves it alone.
    pub fn message(&self) -> String {
        if self.values.is_empty() {
            return self.parts.concat();
        }
        let mut parts: Vec<String> = self.parts.iter().map(|it| it.replace('{', "{{")).collect();
        parts.resize(self.values.len() + 1, String::new());
        parts.join("{}")
    }
}
