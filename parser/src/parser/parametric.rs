//! The types and attributes that a registered dialect defines.

use rt_ir::definition::Parametric;
use rt_ir::{Diagnostic, Result};

use super::Parser;
use super::tokens::invalid;

impl Parser<'_> {
    /// The `!dialect.name<...>` or `#dialect.name<...>` that is next, if it has a definition.
    pub(super) fn parametric(&mut self) -> Result<Option<Parametric>> {
        let token = self.token;
        let (name, defined) = (self.text_of(token), self.registry.parametrics());
        if let Some(info) = defined.iter().find(|info| info.name == name) {
            self.bump();
            let parsed = info.parse(self)?;
            return parsed.map(Some).map_err(|why| invalid(why, self.since(token.start)));
        }
        // A dialect that defines some of its own has no others, so this is a slip.
        let dialect = |name: &str| name[1..].split('.').next().map(str::to_owned);
        let names = defined.iter().map(|info| info.name);
        if names.clone().any(|known| dialect(known) == dialect(name)) {
            let error = Diagnostic::error("parse::undefined", format!("`{name}` is not defined"));
            return Err(error.with_label(token.location(), "here").with_suggestion(name, names));
        }
        Ok(None)
    }
}
