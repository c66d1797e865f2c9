//! Types.

use rt_ir::expr::Atom;
use rt_ir::{
    Attribute, AttributeKind, Expr, FloatKind, Fragment, Location, Result, Signedness, Span, Type,
    TypeKind,
};

use super::Parser;
use super::aliases::Printed;
use super::tokens::{invalid, syntax_error};
use crate::lexer::{DimensionKind, Kind, dimension_token_at};

/// Upstream's limit.
const MAX_INTEGER_WIDTH: u32 = (1 << 24) - 1;

const TYPE_KEYWORDS: [&str; 7] =
    ["tensor", "memref", "vector", "complex", "tuple", "index", "none"];

/// The part of a shaped type before its element.
struct Dimensions {
    /// `None` for `*x`.
    shape: Option<Vec<Expr>>,
    scalable: Vec<bool>,
    location: Location,
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        self.nested(|parser| match parser.token.kind {
            Kind::Identifier => parser.builtin_type().map(Type::new),
            Kind::BangName => parser.dialect_type(),
            Kind::LeftParen => {
                parser.function_type().map(|(inputs, results)| Type::function(inputs, results))
            }
            _ => Err(parser.expected("a type")),
        })
    }

    pub(super) fn at_type(&self) -> bool {
        let word = self.text_of(self.token);
        matches!(self.token.kind, Kind::BangName | Kind::LeftParen)
            || TYPE_KEYWORDS.contains(&word)
            || scalar_type(word).is_some()
    }

    /// `(inputs) -> results`.
    pub(super) fn function_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        let inputs = self.delimited("(", ")", Self::ty)?;
        self.expect("->")?;
        let results =
            if self.at("(") { self.delimited("(", ")", Self::ty)? } else { vec![self.ty()?] };
        Ok((inputs, results))
    }

    fn dialect_type(&mut self) -> Result<Type> {
        if self.is_alias(self.token) {
            let Fragment::Type(ty) = self.alias(self.token, Printed::InPlace)? else {
                unreachable!("an alias that starts with `!` is a type")
            };
            self.bump();
            return Ok(ty);
        }
        if let Some(own) = self.parametric()? {
            return Ok(Type::new(TypeKind::Parametric(own)));
        }
        let fragments = self.opaque()?;
        Ok(Type::new(match fragments[..] {
            [Fragment::Text(text)] => TypeKind::Opaque(text),
            _ => TypeKind::OpaqueWithAliases(fragments),
        }))
    }

    fn builtin_type(&mut self) -> Result<TypeKind> {
        let word = self.text_of(self.token);
        if let Some(kind) = scalar_type(word) {
            let token = self.bump();
            if matches!(kind, TypeKind::Integer { width, .. } if width > MAX_INTEGER_WIDTH) {
                let message = format!("an integer type has at most {MAX_INTEGER_WIDTH} bits");
                return Err(invalid(message, token.location()));
            }
            return Ok(kind);
        }
        let contents = match word {
            "tensor" => Self::tensor_type,
            "memref" => Self::memref_type,
            "vector" => Self::vector_type,
            "complex" => Self::complex_type,
            "tuple" => {
                self.bump();
                return self.delimited("<", ">", Self::ty).map(TypeKind::Tuple);
            }
            _ => {
                let floats = FloatKind::ALL.iter().map(|kind| kind.name());
                return Err(self
                    .expected("a type")
                    .with_suggestion(word, floats.chain(TYPE_KEYWORDS)));
            }
        };
        self.bump();
        self.expect("<")?;
        let kind = contents(self)?;
        self.expect(">").map(|()| kind)
    }

    fn complex_type(&mut self) -> Result<TypeKind> {
        let is_part = |kind: &_| matches!(kind, TypeKind::Integer { .. } | TypeKind::Float(_));
        self.element_type("complex number", is_part).map(TypeKind::Complex)
    }

    fn tensor_type(&mut self) -> Result<TypeKind> {
        let Dimensions { shape, location, .. } = self.dimensions(false)?;
        let element = self.element_type("tensor", |kind| is_value(kind) && !is_memref(kind))?;
        let Some(shape) = shape else { return Ok(TypeKind::Tensor { shape: None, element }) };
        if !self.eat(",") {
            return Ok(TypeKind::Tensor { shape: Some(shape), element });
        }
        let start = self.token.start;
        let encoding = self.attribute(None)?;
        let AttributeKind::Exprs(dims) = encoding.kind() else {
            return Ok(TypeKind::EncodedTensor { shape, element, encoding });
        };
        let agrees = |(plain, dim): (&Expr, &Expr)| !plain.is_known() || plain == dim;
        if dims.len() != shape.len() || !shape.iter().zip(dims).all(agrees) {
            return Err(invalid(
                "these dimensions contradict the tensor's shape",
                self.since(start),
            )
            .with_label(location, "the shape")
            .with_help("give one for each axis, and write `?` in the shape for a symbolic one"));
        }
        let is_extent = |dim: &&Expr| {
            let has_variable = dim.leaves().iter().any(|leaf| matches!(leaf, Atom::Variable(_)));
            !has_variable && dim.as_constant().is_none_or(|extent| extent >= 0)
        };
        if let Some(dim) = dims.iter().find(|dim| !is_extent(dim)) {
            return Err(invalid(format!("{dim} cannot be an extent"), self.since(start)));
        }
        Ok(TypeKind::Tensor { shape: Some(dims.clone()), element })
    }

    fn memref_type(&mut self) -> Result<TypeKind> {
        let Dimensions { shape, .. } = self.dimensions(false)?;
        let element = self.element_type("memref", is_value)?;
        let (mut layout, mut memory_space) = (None, None);
        while self.eat(",") {
            let start = self.token.start;
            let attribute = self.attribute(None)?;
            let rank = layout_rank(attribute);
            if memory_space.is_some() || (rank.is_some() && layout.is_some()) {
                let message = "a memref has at most one layout, and then one memory space";
                return Err(invalid(message, self.since(start)));
            }
            if rank.is_some() && rank != shape.as_ref().map(Vec::len) {
                let message = "this layout does not have the rank of its memref";
                return Err(invalid(message, self.since(start)));
            }
            // A dialect's attribute may be either; it is the layout if a memory space follows.
            let is_layout = rank.is_some() || (self.at(",") && layout.is_none());
            *(if is_layout { &mut layout } else { &mut memory_space }) = Some(attribute);
        }
        let is_identity = |layout: &Attribute| matches!(layout.kind(), AttributeKind::AffineMap(map) if map.is_identity());
        let layout = layout.filter(|layout| !is_identity(layout));
        let memory_space = memory_space.filter(|space| space.as_integer() != Some(0));
        Ok(match (shape, layout, memory_space) {
            (Some(shape), None, None) => TypeKind::MemRef { shape, element },
            (shape, ..) => TypeKind::GeneralMemRef { shape, element, layout, memory_space },
        })
    }

    fn vector_type(&mut self) -> Result<TypeKind> {
        let Dimensions { shape, scalable, location } = self.dimensions(true)?;
        let is_positive = |dim: &Expr| dim.as_constant().is_some_and(|size| size > 0);
        let shape = shape
            .filter(|shape| shape.iter().all(is_positive))
            .ok_or_else(|| invalid("a vector's extents must be positive numbers", location))?;
        let element = self.element_type("vector", is_scalar)?;
        Ok(if scalable.contains(&true) {
            TypeKind::ScalableVector { shape, scalable, element }
        } else {
            TypeKind::Vector { shape, element }
        })
    }

    fn element_type(&mut self, container: &str, allows: fn(&TypeKind) -> bool) -> Result<Type> {
        let start = self.token.start;
        let word = self.text_of(self.token);
        if container == "tensor" && !self.at_type() && word.contains('x') && word != "x" {
            return Err(self.expected("an extent or an element type").with_help(
                "a symbolic extent is `?` in the shape, with its expression in the encoding: \
                 tensor<?x3xf32, #graph.dims<N, 3>>",
            ));
        }
        let element = self.ty()?;
        if !allows(element.kind()) {
            return Err(invalid(format!("a {container} cannot hold {element}"), self.since(start)));
        }
        Ok(element)
    }

    /// `4x?x`, `*x` or nothing, read in the lexer's dimension mode.
    fn dimensions(&mut self, allows_scalable: bool) -> Result<Dimensions> {
        use DimensionKind::{Dynamic, ScalableEnd, ScalableStart, Size, Times, Unranked};
        let (text, start) = (self.text, self.token.start);
        let (mut shape, mut scalable) = (Some(Vec::new()), Vec::new());
        let mut at = start;
        let mut take = |kind| {
            let (_, range) = dimension_token_at(text, at).filter(|(next, _)| *next == kind)?;
            at = range.end;
            Some(range)
        };
        let mut missing = None;
        if take(Unranked).is_some() {
            shape = None;
            missing = if take(Times).is_none() { Some("`x`") } else { None };
        }
        while let (Some(extents), None) = (&mut shape, missing) {
            let is_scalable = allows_scalable && take(ScalableStart).is_some();
            if let Some(range) = take(Size) {
                let too_large =
                    |_| syntax_error("this extent is too large", Span::from(range.clone()).into());
                extents.push(text[range.clone()].parse::<i64>().map_err(too_large)?.into());
            } else if take(Dynamic).is_some() {
                extents.push(Expr::UNKNOWN);
            } else {
                missing = if is_scalable { Some("an extent") } else { None };
                break;
            }
            if allows_scalable {
                scalable.push(is_scalable);
            }
            if is_scalable && take(ScalableEnd).is_none() {
                missing = Some("`]`");
            } else if take(Times).is_none() {
                missing = Some("`x`");
            }
        }
        self.resume_at(at);
        match missing {
            Some(what) => Err(self.expected(what)),
            None => Ok(Dimensions { shape, scalable, location: self.since(start) }),
        }
    }
}

fn scalar_type(word: &str) -> Option<TypeKind> {
    let (signedness, width) = match word.as_bytes() {
        b"index" => return Some(TypeKind::Index),
        b"none" => return Some(TypeKind::None),
        [b'i', ..] => (Signedness::Signless, &word[1..]),
        [b's', b'i', ..] => (Signedness::Signed, &word[2..]),
        [b'u', b'i', ..] => (Signedness::Unsigned, &word[2..]),
        _ => {
            return FloatKind::ALL
                .iter()
                .find(|kind| kind.name() == word)
                .map(|&k| TypeKind::Float(k));
        }
    };
    Some(TypeKind::Integer { width: width.parse().ok()?, signedness })
}

/// How many axes `attribute` lays out, if it is a layout.
fn layout_rank(attribute: Attribute) -> Option<usize> {
    match attribute.kind() {
        AttributeKind::AffineMap(map) => Some(map.dimensions as usize),
        AttributeKind::Strided { strides, .. } => Some(strides.len()),
        _ => None,
    }
}

/// A dialect's type counts, since only its dialect could say otherwise.
fn is_scalar(kind: &TypeKind) -> bool {
    use TypeKind::{Float, Index, Integer, Opaque, OpaqueWithAliases, Parametric};
    matches!(
        kind,
        Integer { .. } | Index | Float(_) | Parametric(_) | Opaque(_) | OpaqueWithAliases(_)
    )
}

fn is_memref(kind: &TypeKind) -> bool {
    matches!(kind, TypeKind::MemRef { .. } | TypeKind::GeneralMemRef { .. })
}

fn is_value(kind: &TypeKind) -> bool {
    use TypeKind::{Complex, ScalableVector, Vector};
    is_scalar(kind)
        || is_memref(kind)
        || matches!(kind, Complex(_) | Vector { .. } | ScalableVector { .. })
}
