//! The `{-# ... #-}` section, which holds the weights.

use rt_ir::{Attribute, Diagnostic, Name, Resource, Result, Span};
use rt_tensor::Blob;

use super::Parser;
use super::tokens::invalid;
use crate::lexer::{Kind, Token};

impl<'a> Parser<'a> {
    pub(super) fn resources(&mut self) -> Result<()> {
        let sections = self.delimited("{-#", "#-}", |parser| {
            let is_external = parser.eat("external_resources");
            if !is_external && !parser.eat("dialect_resources") {
                return Err(parser.expected("`dialect_resources` or `external_resources`"));
            }
            parser.entries(|parser, group| {
                parser.entries(|parser, key| parser.resource(is_external, group, key))
            })
        });
        // There are no ops here to go on from.
        sections.map(drop).inspect_err(|_| self.resume_at(self.text.len()))
    }

    /// `: { name ..., name ... }`.
    fn entries(&mut self, mut rest: impl FnMut(&mut Self, Name) -> Result<()>) -> Result<()> {
        self.expect(":")?;
        let entry = |parser: &mut Self| {
            let name = parser.keyword_or_string("a name")?;
            rest(parser, name)
        };
        self.delimited("{", "}", entry).map(drop)
    }

    fn resource(&mut self, is_external: bool, group: Name, key: Name) -> Result<()> {
        self.expect(":")?;
        if !is_external && group.as_str() == "builtin" {
            return self.weight(key);
        }
        if self.token.kind != Kind::String && !self.at("true") && !self.at("false") {
            return Err(self.expected("a string or a bool"));
        }
        let value: Attribute = self.attribute(None)?;
        self.module.resources_mut().push(Resource { is_external, group, key, value });
        Ok(())
    }

    /// A hex string: four bytes of alignment, then the data.
    fn weight(&mut self, name: Name) -> Result<()> {
        if self.token.kind == Kind::Invalid && self.token.end == self.text.len() {
            let start = Span::from(self.token.start..self.token.start + 1);
            return Err(invalid(format!("the file ends inside the weight `{name}`"), start.into()));
        }
        let token = self.take(Kind::String, "a hex string")?;
        let (head, digits) =
            self.hex_digits(token)?.split_at_checked(8).ok_or_else(|| not_hex(token))?;
        let alignment = const_hex::decode_to_array(head).map(u32::from_le_bytes);
        let Some(alignment) = alignment.ok().filter(|alignment| alignment.is_power_of_two()) else {
            let message = "a weight must start with its alignment, a power of two in four bytes";
            return Err(invalid(message, opening(token).into()));
        };
        let mut is_hex = false;
        let data = Blob::filled(digits.len() / 2, |bytes| {
            is_hex = const_hex::decode_to_slice(digits, bytes).is_ok();
        });
        self.module.set_weight(name, data);
        self.module.set_weight_alignment(name, alignment);
        if is_hex { Ok(()) } else { Err(not_hex(token)) }
    }

    /// What follows the `0x` of the string `token`.
    pub(super) fn hex_digits(&self, token: Token) -> Result<&'a [u8]> {
        let inside = &self.text.as_bytes()[token.start + 1..token.end - 1];
        inside.strip_prefix(b"0x").ok_or_else(|| not_hex(token))
    }
}

pub(super) fn not_hex(token: Token) -> Diagnostic {
    invalid("this string must be `0x` and pairs of hex digits", opening(token).into())
}

/// The opening quote, since the whole string may be megabytes long.
fn opening(token: Token) -> Span {
    (token.start..token.start + 1).into()
}
