//! Attributes.

use rt_ir::{Attribute, AttributeKind, Diagnostic, Dictionary, Fragment, Name, Result, Type};

use super::Parser;
use super::aliases::Printed;
use super::tokens::invalid;
use crate::lexer::{Kind, Token};

const KEYWORDS: [&str; 12] = [
    "affine_map",
    "affine_set",
    "array",
    "dense",
    "dense_resource",
    "distinct",
    "false",
    "loc",
    "sparse",
    "strided",
    "true",
    "unit",
];

impl Parser<'_> {
    /// An attribute. Given `ty`, one that is written without its `: type`.
    pub(super) fn attribute(&mut self, ty: Option<Type>) -> Result<Attribute> {
        self.nested(|parser| match parser.token.kind {
            Kind::Integer | Kind::Float | Kind::Minus => parser.number(ty),
            Kind::HashName => parser.dialect_attribute(ty),
            Kind::LeftBracket => parser
                .delimited("[", "]", |parser| parser.attribute(None))
                .map(|items| Attribute::new(AttributeKind::Array(items))),
            Kind::LeftBrace => {
                parser.dictionary().map(|d| Attribute::new(AttributeKind::Dictionary(d)))
            }
            Kind::String => parser.string_attribute(ty),
            Kind::SymbolName => parser.symbol_reference(),
            _ if parser.at_type() => parser.ty().map(|ty| Attribute::new(AttributeKind::Type(ty))),
            _ => parser.keyword_attribute(ty),
        })
    }

    /// `{name = value, name, ...}`.
    pub(super) fn dictionary(&mut self) -> Result<Dictionary> {
        let entries = self.delimited("{", "}", |parser| {
            let token = parser.token;
            let name = parser.keyword_or_string("an attribute's name")?;
            if name.is_empty() {
                return Err(invalid("an attribute's name cannot be empty", token.location()));
            }
            let value = if parser.eat("=") {
                parser.attribute(None)?
            } else {
                Attribute::new(AttributeKind::Unit)
            };
            Ok((name, value, token))
        })?;
        let dictionary: Dictionary =
            entries.iter().map(|&(name, value, _)| (name, value)).collect();
        if dictionary.entries().len() == entries.len() {
            return Ok(dictionary);
        }
        let mut sorted = entries;
        sorted.sort_by_key(|&(name, ..)| name);
        let pair = sorted.windows(2).find(|pair| pair[0].0 == pair[1].0).expect("one was dropped");
        Err(Diagnostic::error(
            "parse::redefinition",
            format!("duplicate attribute `{}`", pair[0].0),
        )
        .with_label(pair[1].2.location(), "given again here")
        .with_label(pair[0].2.location(), "first given here"))
    }

    pub(super) fn optional_dictionary(&mut self) -> Result<Dictionary> {
        if self.token.kind == Kind::LeftBrace {
            self.dictionary()
        } else {
            Ok(Dictionary::default())
        }
    }

    /// An `@name`.
    pub(super) fn symbol(&mut self) -> Result<Name> {
        let token = self.take(Kind::SymbolName, "a symbol such as `@name`")?;
        self.name_of(token)
    }

    /// The `: type` after an attribute, if one is written and none is implied.
    fn type_suffix(&mut self, implied: Option<Type>) -> Result<Option<Type>> {
        if implied.is_none() && self.eat(":") { self.ty().map(Some) } else { Ok(None) }
    }

    fn number(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let literal = self.literal()?;
        let ty = self.type_suffix(ty)?.or(ty).unwrap_or_else(|| literal.default_type());
        literal.attribute(ty)
    }

    fn string_attribute(&mut self, implied: Option<Type>) -> Result<Attribute> {
        let bytes = self.string_bytes()?;
        Ok(match (str::from_utf8(&bytes), self.type_suffix(implied)?) {
            (Ok(text), None) => Attribute::string(text),
            (_, ty) => Attribute::new(AttributeKind::Bytes { bytes: bytes.into_owned(), ty }),
        })
    }

    fn symbol_reference(&mut self) -> Result<Attribute> {
        let mut path = vec![self.symbol()?];
        while self.at(":") && self.peek().kind == Kind::Colon {
            self.resume_at(self.peek().end);
            path.push(self.symbol()?);
        }
        Ok(Attribute::new(match path[..] {
            [name] => AttributeKind::SymbolRef(name),
            _ => AttributeKind::NestedSymbolRef(path),
        }))
    }

    fn dialect_attribute(&mut self, implied: Option<Type>) -> Result<Attribute> {
        if self.is_alias(self.token) {
            let attribute = self.attribute_alias(self.token, Printed::InPlace)?;
            self.bump();
            return Ok(attribute);
        }
        if self.eat("#graph.dims") {
            let dims = self.delimited("<", ">", |parser| parser.expression(false))?;
            return Ok(Attribute::new(AttributeKind::Exprs(dims)));
        }
        if let Some(own) = self.parametric()? {
            return Ok(Attribute::new(AttributeKind::Parametric(own)));
        }
        let mut fragments = self.opaque()?;
        if let Some(ty) = self.type_suffix(implied)? {
            fragments.extend([Fragment::Text(" : ".into()), Fragment::Type(ty)]);
        }
        Ok(Attribute::new(match fragments[..] {
            [Fragment::Text(text)] => AttributeKind::Opaque(text),
            _ => AttributeKind::OpaqueWithAliases(fragments),
        }))
    }

    pub(super) fn attribute_alias(&mut self, token: Token, printed: Printed) -> Result<Attribute> {
        match self.alias(token, printed)? {
            Fragment::Attribute(attribute) => Ok(attribute),
            _ => unreachable!("an alias that starts with `#` is an attribute"),
        }
    }

    fn keyword_attribute(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let word = self.text_of(self.token);
        if !KEYWORDS.contains(&word) {
            return Err(self.expected("an attribute").with_suggestion(word, KEYWORDS));
        }
        self.bump();
        let kind = match word {
            "true" | "false" => {
                return Ok(Attribute::integer((word == "true").into(), Type::int(1)));
            }
            "affine_map" => self.affine_map().map(AttributeKind::AffineMap),
            "affine_set" => self.integer_set().map(AttributeKind::IntegerSet),
            "array" => self.dense_array(),
            "dense" => self.dense(ty),
            "dense_resource" => self.dense_resource(ty),
            "distinct" => self.distinct(),
            "loc" => self.parenthesised_location().map(AttributeKind::Location),
            "sparse" => self.sparse(ty),
            "strided" => self.strided(),
            _ => Ok(AttributeKind::Unit),
        };
        kind.map(Attribute::new)
    }

    fn distinct(&mut self) -> Result<AttributeKind> {
        self.expect("[")?;
        let id = self.count("an identifying number")?;
        self.expect("]")?;
        self.expect("<")?;
        let inner =
            if self.at(">") { Attribute::new(AttributeKind::Unit) } else { self.attribute(None)? };
        self.expect(">").map(|()| AttributeKind::Distinct { id, inner })
    }

    fn strided(&mut self) -> Result<AttributeKind> {
        let size =
            |parser: &mut Self| if parser.eat("?") { Ok(None) } else { parser.integer().map(Some) };
        self.expect("<")?;
        let strides = self.delimited("[", "]", size)?;
        let mut offset = Some(0);
        if self.eat(",") {
            self.expect("offset")?;
            self.expect(":")?;
            offset = size(self)?;
        }
        self.expect(">").map(|()| AttributeKind::Strided { strides, offset })
    }
}
