//! The attributes that hold many elements: `array`, `dense`, `dense_resource` and `sparse`.
//!
//! Their type comes after their elements. The parser skips ahead to read it and then comes back,
//! so that a large literal goes straight into its bytes.

use rt_ir::{Attribute, AttributeKind, Expr, Result, Type, TypeKind};

use super::Parser;
use super::numbers::Literal;
use super::resources::not_hex;
use super::tokens::{counted, invalid};
use crate::lexer::{Kind, token_at};

/// A type that can hold constant elements.
#[derive(Clone, Copy)]
struct Container {
    ty: Type,
    shape: &'static [Expr],
    element: Type,
    count: usize,
}

impl Container {
    fn new(ty: Type) -> Option<Container> {
        let (shape, element) = ty.ranked_parts()?;
        let size = |dim: &Expr| usize::try_from(dim.as_constant()?).ok();
        let count = shape.iter().try_fold(1_usize, |count, dim| count.checked_mul(size(dim)?))?;
        Some(Container { ty, shape, element, count })
    }
}

impl Parser<'_> {
    /// `<i64: 1, 2>`.
    pub(super) fn dense_array(&mut self) -> Result<AttributeKind> {
        self.expect("<")?;
        let start = self.token.start;
        let element = self.ty()?;
        let is_whole = |&width: &u32| width == 1 || (width > 0 && width.is_multiple_of(8));
        let Some(width) = element.bit_width().filter(is_whole) else {
            return Err(invalid(format!("an array cannot hold {element}"), self.since(start)));
        };
        let literals =
            if self.eat(">") { Vec::new() } else { self.delimited(":", ">", Self::literal)? };
        if element.is_float() || width > 64 {
            let mut data = Vec::new();
            literals.iter().try_for_each(|literal| literal.store(element, &mut data))?;
            return Ok(AttributeKind::NumberArray { element, data });
        }
        let value = |literal: Literal| {
            literal.attribute(element).map(|number| number.as_integer().unwrap_or_default())
        };
        let values = literals.into_iter().map(value).collect::<Result<_>>()?;
        Ok(AttributeKind::IntegerArray { element, values })
    }

    /// `<name> : type`.
    pub(super) fn dense_resource(&mut self, implied: Option<Type>) -> Result<AttributeKind> {
        self.expect("<")?;
        let name = self.keyword_or_string("the name of a resource")?;
        self.expect(">")?;
        self.module.reserve_weight_name(name);
        Ok(AttributeKind::DenseResource { ty: self.container(implied)?.ty, name })
    }

    /// `<elements> : type`.
    pub(super) fn dense(&mut self, implied: Option<Type>) -> Result<AttributeKind> {
        self.with_type_first(implied, Self::elements)
    }

    /// `<indices, values> : type`.
    pub(super) fn sparse(&mut self, implied: Option<Type>) -> Result<AttributeKind> {
        self.with_type_first(implied, |parser, Container { ty, shape, element, .. }| {
            let start = parser.token.start;
            let (count, is_flat) = parser.outer_length();
            let (count, rank) = (Expr::from(count as i64), Expr::from(shape.len() as i64));
            let index_shape =
                if is_flat && shape.len() == 1 { vec![count] } else { vec![count, rank] };
            let list = |shape, element| {
                Container::new(Type::tensor(shape, element)).expect("the extents were counted")
            };
            let indices = parser.elements(list(index_shape, Type::int(64)))?;
            if !is_inside(&indices, shape) {
                return Err(invalid(format!("an index lies outside {ty}"), parser.since(start)));
            }
            if count != Expr::ZERO || parser.at(",") {
                parser.expect(",")?;
            }
            let values = Attribute::new(parser.elements(list(vec![count], element))?);
            Ok(AttributeKind::Sparse { ty, indices: Attribute::new(indices), values })
        })
    }

    /// How many items the next literal has on its first axis, and whether that is its only one.
    fn outer_length(&self) -> (usize, bool) {
        if self.token.kind != Kind::LeftBracket {
            return (usize::from(!self.at(">")), false);
        }
        let first = self.peek();
        let (mut token, mut depth) = (first, 1);
        let mut count = usize::from(first.kind != Kind::RightBracket);
        while depth > 0 && token.kind != Kind::End {
            match token.kind {
                Kind::LeftBracket => depth += 1,
                Kind::RightBracket => depth -= 1,
                Kind::Comma if depth == 1 => count += 1,
                _ => {}
            }
            token = token_at(self.text, token.end);
        }
        (count, first.kind != Kind::LeftBracket)
    }

    /// `<contents> : type`, where reading the contents takes the type.
    fn with_type_first(
        &mut self,
        implied: Option<Type>,
        contents: impl FnOnce(&mut Self, Container) -> Result<AttributeKind>,
    ) -> Result<AttributeKind> {
        use Kind::*;
        self.expect("<")?;
        let (first, before) = (self.token, self.previous_end);
        while matches!(
            self.token.kind,
            Integer
                | Float
                | String
                | Identifier
                | Minus
                | Comma
                | LeftBracket
                | RightBracket
                | LeftParen
                | RightParen
        ) {
            self.bump();
        }
        self.expect(">")?;
        let container = self.container(implied)?;
        let end = self.previous_end;
        (self.token, self.previous_end) = (first, before);
        let kind = contents(self, container)?;
        self.expect(">")?;
        self.resume_at(end);
        Ok(kind)
    }

    fn container(&mut self, implied: Option<Type>) -> Result<Container> {
        if implied.is_none() {
            self.expect(":")?;
        }
        let start = if implied.is_none() { self.token.start } else { self.previous_end };
        let ty = implied.map_or_else(|| self.ty(), Ok)?;
        Container::new(ty).ok_or_else(|| {
            invalid(
                format!("constant elements need a static shape, which {ty} lacks"),
                self.since(start),
            )
        })
    }

    /// Nothing, a splat, nested lists or a hex string.
    fn elements(&mut self, container: Container) -> Result<AttributeKind> {
        let Container { ty, element, .. } = container;
        let Some(size) = element.storage_bytes() else {
            let mut strings = Vec::new();
            self.each_element(container, &mut |parser| {
                parser.string_bytes().map(|bytes| strings.push(bytes.into_owned()))
            })?;
            return Ok(AttributeKind::DenseStrings { ty, strings });
        };
        if self.token.kind == Kind::String {
            return Ok(AttributeKind::Dense { ty, data: self.hex_elements(container, size)? });
        }
        let mut data = Vec::new();
        self.each_element(container, &mut |parser| match *element.kind() {
            TypeKind::Complex(part) => {
                parser.expect("(")?;
                parser.literal()?.store(part, &mut data)?;
                parser.expect(",")?;
                parser.literal()?.store(part, &mut data)?;
                parser.expect(")")
            }
            _ => parser.literal()?.store(element, &mut data),
        })?;
        Ok(AttributeKind::Dense { ty, data })
    }

    fn each_element(
        &mut self,
        container: Container,
        element: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match self.token.kind {
            Kind::Greater if container.count == 0 => Ok(()),
            Kind::LeftBracket if !container.shape.is_empty() => self.rows(container, 0, element),
            _ => element(self),
        }
    }

    /// The list for `axis`, and those inside it.
    fn rows(
        &mut self,
        container: Container,
        axis: usize,
        element: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let Some(&extent) = container.shape.get(axis) else { return element(self) };
        let start = self.token.start;
        let items = self.nested(|parser| {
            parser.delimited("[", "]", |parser| parser.rows(container, axis + 1, element))
        })?;
        let (count, ty) = (items.len(), container.ty);
        if extent != Expr::from(count as i64) {
            let message = format!(
                "this list has {}, but axis {axis} of {ty} has {extent}",
                counted(count, "item")
            );
            return Err(invalid(message, self.since(start)));
        }
        Ok(())
    }

    fn hex_elements(&mut self, container: Container, size: usize) -> Result<Vec<u8>> {
        let token = self.bump();
        let digits = self.hex_digits(token)?;
        let data = const_hex::decode(digits).map_err(|_| not_hex(token))?;
        let Container { ty, element, count, .. } = container;
        let is_packed = element.bit_width() == Some(1);
        match data[..] {
            [byte @ (0 | 0xFF)] if is_packed => Ok(vec![byte & 1]),
            _ if is_packed && data.len() == count.div_ceil(8) => {
                Ok((0..count).map(|bit| data[bit / 8] >> (bit % 8) & 1).collect())
            }
            // Releases after MLIR 22, and so JAX, write a byte for each bool.
            _ if is_packed && data.len() == count && data.iter().all(|&byte| byte <= 1) => Ok(data),
            _ if !is_packed
                && (data.len() == size || Some(data.len()) == count.checked_mul(size)) =>
            {
                Ok(data)
            }
            _ => Err(invalid(
                format!("{} bytes are not the size of a {ty}", data.len()),
                token.location(),
            )),
        }
    }
}

/// Whether each of the sparse `indices` names an element of `shape`.
fn is_inside(indices: &AttributeKind, shape: &[Expr]) -> bool {
    let AttributeKind::Dense { data, .. } = indices else { return false };
    let indices = data.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes));
    let extents = shape.iter().filter_map(|dim| dim.as_constant()).cycle();
    indices.zip(extents).all(|(index, extent)| (0..extent).contains(&index))
}
