//! The types and attributes that have no definition, which are kept as text.

use rt_ir::interfaces::Subset;
use rt_ir::{Advice, Diagnostic, Fix, Fragment, Result, Span};

use super::Parser;
use super::aliases::Printed;
use super::tokens::syntax_error;
use crate::lexer::{Token, string_length, token_at};

impl Parser<'_> {
    /// The text of the `#dialect.name<...>` or `!dialect.name<...>` that is next.
    pub(super) fn opaque(&mut self) -> Result<Vec<Fragment>> {
        let name = self.token;
        let dialect = self.text_of(name)[1..].split('.').next().unwrap_or_default();
        let is_known = self.is_registered_dialect(dialect)
            || self.registry.dialect_interface::<dyn Subset>(dialect).is_some();
        if !self.allow_unregistered && !is_known {
            let message = format!("`{}` is of an unregistered dialect", self.text_of(name));
            return Err(Diagnostic::error("parse::unregistered", message)
                .with_label(name.location(), format!("rt does not know the dialect `{dialect}`"))
                .with_help(Advice::new("pass ", Fix::AllowUnregistered, " to keep it as it is")));
        }
        let (end, aliases) = self.opaque_body(name)?;
        let (mut fragments, mut at) = (Vec::new(), name.start);
        for alias in aliases {
            fragments.push(self.text_fragment(at..alias.start));
            fragments.push(self.nested(|parser| parser.alias(alias, Printed::AsAlias))?);
            at = alias.end;
        }
        fragments.push(self.text_fragment(at..end));
        self.resume_at(end);
        Ok(fragments)
    }

    fn text_fragment(&self, range: std::ops::Range<usize>) -> Fragment {
        let text = &self.text[range];
        Fragment::Text(if text.contains('\r') {
            (*text.replace("\r\n", "\n")).into()
        } else {
            text.into()
        })
    }

    /// Where the balanced `<...>` after `name` ends, and the aliases that it uses.
    fn opaque_body(&self, name: Token) -> Result<(usize, Vec<Token>)> {
        let bytes = self.text.as_bytes();
        let (mut open, mut aliases) = (Vec::new(), Vec::new());
        let mut at = name.end;
        while !open.is_empty() || (at == name.end && bytes.get(at) == Some(&b'<')) {
            let unclosed = || {
                let start = open.last().copied().unwrap_or(name.end);
                let message = format!("this `{}` is never closed", &self.text[start..=start]);
                syntax_error(message, Span::from(start..start + 1).into())
            };
            match &bytes[at..] {
                [] => return Err(unclosed()),
                [b'-', b'>', ..] => at += 1,
                [b'"', rest @ ..] => at += string_length(rest).0,
                [b'<' | b'(' | b'[' | b'{', ..] => open.push(at),
                [close @ (b'>' | b')' | b']' | b'}'), ..] => {
                    let pair = [open.last().map_or(0, |&start| bytes[start]), *close];
                    if !matches!(&pair, b"<>" | b"()" | b"[]" | b"{}") {
                        return Err(unclosed());
                    }
                    open.pop();
                }
                [b'#' | b'!', ..] => {
                    let token = token_at(self.text, at);
                    if self.is_alias(token) && self.is_defined_alias(token) {
                        aliases.push(token);
                    }
                }
                _ => {}
            }
            at += 1;
        }
        Ok((at, aliases))
    }
}
