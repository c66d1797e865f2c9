//! Types, attributes and locations as text. This serves both `Display` and the printer, which
//! steps in through [`Style`] to put aliases and elisions in place of some of them.

mod elements;

use std::fmt::{self, Write};

use super::numbers::{write_element, write_float};
use crate::definition::Parametric;
use crate::{
    Attribute, AttributeKind, Dictionary, Expr, FloatKind, Fragment, Location, LocationKind,
    Signedness, Type, TypeKind,
};

/// Upstream prints a dense attribute of more elements than this in hex.
pub const HEX_ABOVE: usize = 100;

/// Where `Display` gives up on shared parts, which can make the full text exponentially long.
const MAX_PLAIN_BYTES: usize = 1 << 16;

/// Whether a typed attribute is followed by `: type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeSuffix {
    Always,
    /// Unless it is `i64` or `f64`, as inside an array.
    UnlessDefault,
    Never,
}

/// How the parts inside a type, attribute or location are written.
pub trait Style: Sized {
    fn attribute(&mut self, out: &mut String, attribute: Attribute, suffix: TypeSuffix) {
        write_attribute(self, out, attribute, suffix);
    }

    fn fragment(&mut self, out: &mut String, fragment: Fragment);

    fn location(&mut self, out: &mut String, location: Location);

    fn hex_above(&self) -> usize {
        HEX_ABOVE
    }
}

/// Everything in place, for messages.
pub struct Plain;

impl Style for Plain {
    fn fragment(&mut self, out: &mut String, fragment: Fragment) {
        if out.len() < MAX_PLAIN_BYTES {
            write_fragment(self, out, fragment)
        }
    }

    fn location(&mut self, out: &mut String, location: Location) {
        if out.len() < MAX_PLAIN_BYTES {
            write_location(self, out, location)
        }
    }
}

pub fn write_type(style: &mut impl Style, out: &mut String, ty: Type) {
    match ty.kind() {
        TypeKind::Integer { width, signedness } => {
            let prefix = match signedness {
                Signedness::Signless => "i",
                Signedness::Signed => "si",
                Signedness::Unsigned => "ui",
            };
            _ = write!(out, "{prefix}{width}");
        }
        TypeKind::Index => out.push_str("index"),
        TypeKind::None => out.push_str("none"),
        TypeKind::Float(kind) => out.push_str(kind.name()),
        TypeKind::Function { inputs, results } => {
            write_function_type(out, inputs, results, |out, ty| write_type(style, out, ty));
        }
        TypeKind::Complex(part) => {
            list(out, "complex<", [*part], ">", |out, ty| write_type(style, out, ty));
        }
        TypeKind::Tuple(parts) => {
            list(out, "tuple<", parts, ">", |out, &ty| write_type(style, out, ty));
        }
        TypeKind::Parametric(own) => write_parametric(style, out, own),
        TypeKind::Opaque(text) => style.fragment(out, Fragment::Text(*text)),
        TypeKind::OpaqueWithAliases(parts) => parts.iter().for_each(|&p| style.fragment(out, p)),
        TypeKind::Tensor { shape, element } => {
            let is_symbolic = |dim: &Expr| dim.is_known() && extent(*dim).is_none();
            let symbolic = shape.as_ref().filter(|shape| shape.iter().any(is_symbolic));
            let dims = symbolic.map(|shape| Attribute::new(AttributeKind::Exprs(shape.clone())));
            write_shaped(style, out, "tensor", (shape.as_deref(), &[]), *element, [dims, None]);
        }
        TypeKind::EncodedTensor { shape, element, encoding } => {
            let extras = [Some(*encoding), None];
            write_shaped(style, out, "tensor", (Some(shape), &[]), *element, extras);
        }
        TypeKind::MemRef { shape, element } => {
            write_shaped(style, out, "memref", (Some(shape), &[]), *element, [None; 2]);
        }
        TypeKind::GeneralMemRef { shape, element, layout, memory_space } => {
            let extras = [*layout, *memory_space];
            write_shaped(style, out, "memref", (shape.as_deref(), &[]), *element, extras);
        }
        TypeKind::Vector { shape, element } => {
            write_shaped(style, out, "vector", (Some(shape), &[]), *element, [None; 2]);
        }
        TypeKind::ScalableVector { shape, scalable, element } => {
            write_shaped(style, out, "vector", (Some(shape), scalable), *element, [None; 2]);
        }
    }
}

/// `(inputs) -> results`, with each type written by `each`.
pub fn write_function_type(
    out: &mut String,
    inputs: &[Type],
    results: &[Type],
    mut each: impl FnMut(&mut String, Type),
) {
    list(out, "(", inputs.iter().copied(), ") -> ", &mut each);
    match results {
        [only] if !matches!(only.kind(), TypeKind::Function { .. }) => each(out, *only),
        _ => list(out, "(", results.iter().copied(), ")", each),
    }
}

/// The number that stands in a shape. A negative one would not parse.
fn extent(dim: Expr) -> Option<i64> {
    dim.as_constant().filter(|&size| size >= 0)
}

fn write_shaped(
    style: &mut impl Style,
    out: &mut String,
    keyword: &str,
    (shape, scalable): (Option<&[Expr]>, &[bool]),
    element: Type,
    extras: [Option<Attribute>; 2],
) {
    _ = write!(out, "{keyword}<{}", if shape.is_none() { "*x" } else { "" });
    for (axis, &dim) in shape.unwrap_or_default().iter().enumerate() {
        _ = match extent(dim) {
            Some(size) if scalable.get(axis) == Some(&true) => write!(out, "[{size}]x"),
            Some(size) => write!(out, "{size}x"),
            None => write!(out, "?x"),
        };
    }
    write_type(style, out, element);
    for extra in extras.into_iter().flatten() {
        out.push_str(", ");
        style.attribute(out, extra, TypeSuffix::UnlessDefault);
    }
    out.push('>');
}

pub fn write_attribute(
    style: &mut impl Style,
    out: &mut String,
    attribute: Attribute,
    suffix: TypeSuffix,
) {
    let mut suffix_type = attribute.ty();
    let mut is_default_type = false;
    match attribute.kind() {
        AttributeKind::Unit => out.push_str("unit"),
        AttributeKind::Integer { value, ty } => match *ty.kind() {
            TypeKind::Integer { width: 1, signedness: Signedness::Signless } => {
                suffix_type = None;
                _ = write!(out, "{}", *value != 0);
            }
            TypeKind::Integer { signedness: Signedness::Unsigned, .. } => {
                _ = write!(out, "{}", *value as u64);
            }
            ref kind => {
                is_default_type =
                    *kind == TypeKind::Integer { width: 64, signedness: Signedness::Signless };
                _ = write!(out, "{value}");
            }
        },
        AttributeKind::Float { bits, ty } => {
            let kind = if let TypeKind::Float(kind) = ty.kind() { *kind } else { FloatKind::F64 };
            let is_hex = write_float(out, kind.encode(f64::from_bits(*bits)), kind);
            is_default_type = kind == FloatKind::F64 && !is_hex;
        }
        AttributeKind::WideNumber { data, ty } => write_element(out, data, *ty),
        AttributeKind::String(text) => write_string(out, text.as_bytes()),
        AttributeKind::Bytes { bytes, ty } => {
            suffix_type = *ty;
            write_string(out, bytes);
        }
        AttributeKind::Type(ty) => write_type(style, out, *ty),
        AttributeKind::Array(items) => list(out, "[", items, "]", |out, &item| {
            style.attribute(out, item, TypeSuffix::UnlessDefault);
        }),
        AttributeKind::Dictionary(dictionary) => write_dictionary(style, out, *dictionary),
        AttributeKind::SymbolRef(name) => write_symbol(out, name),
        AttributeKind::NestedSymbolRef(path) => {
            for (position, name) in path.iter().enumerate() {
                out.push_str(if position > 0 { "::" } else { "" });
                write_symbol(out, name);
            }
        }
        AttributeKind::IntegerArray { .. }
        | AttributeKind::NumberArray { .. }
        | AttributeKind::Dense { .. }
        | AttributeKind::DenseStrings { .. }
        | AttributeKind::DenseResource { .. }
        | AttributeKind::Sparse { .. } => elements::write(out, attribute, style.hex_above()),
        AttributeKind::Exprs(items) => {
            list(out, "#graph.dims<", items, ">", |out, item| _ = write!(out, "{item}"));
        }
        AttributeKind::AffineMap(map) => _ = write!(out, "affine_map<{map}>"),
        AttributeKind::IntegerSet(set) => _ = write!(out, "affine_set<{set}>"),
        AttributeKind::Strided { strides, offset } => write_strided(out, strides, *offset),
        AttributeKind::Distinct { id, inner } => {
            _ = write!(out, "distinct[{id}]<");
            if *inner.kind() != AttributeKind::Unit {
                style.attribute(out, *inner, TypeSuffix::Always);
            }
            out.push('>');
        }
        AttributeKind::Location(location) => {
            list(out, "loc(", [*location], ")", |out, each| write_location(style, out, each));
        }
        AttributeKind::Parametric(own) => write_parametric(style, out, own),
        AttributeKind::Opaque(text) => style.fragment(out, Fragment::Text(*text)),
        AttributeKind::OpaqueWithAliases(parts) => {
            parts.iter().for_each(|&part| style.fragment(out, part));
        }
    }
    let is_implied =
        suffix == TypeSuffix::Never || (suffix == TypeSuffix::UnlessDefault && is_default_type);
    if let Some(ty) = suffix_type.filter(|_| !is_implied) {
        out.push_str(" : ");
        write_type(style, out, ty);
    }
}

/// It goes as text, in which the printer looks for the weights that it names.
fn write_parametric(style: &mut impl Style, out: &mut String, own: &Parametric) {
    style.fragment(out, Fragment::Text(own.to_string().as_str().into()));
}

fn write_strided(out: &mut String, strides: &[Option<i64>], offset: Option<i64>) {
    let size = |out: &mut String, size: &Option<i64>| match size {
        Some(size) => _ = write!(out, "{size}"),
        None => out.push('?'),
    };
    list(out, "strided<[", strides, "]", size);
    if offset != Some(0) {
        out.push_str(", offset: ");
        size(out, &offset);
    }
    out.push('>');
}

pub fn write_dictionary(style: &mut impl Style, out: &mut String, dictionary: Dictionary) {
    list(out, "{", dictionary.entries(), "}", |out, (name, value)| {
        write_keyword_or_string(out, name);
        if *value.kind() != AttributeKind::Unit {
            out.push_str(" = ");
            style.attribute(out, *value, TypeSuffix::Always);
        }
    });
}

pub fn write_fragment(style: &mut impl Style, out: &mut String, fragment: Fragment) {
    match fragment {
        Fragment::Text(text) => out.push_str(&text),
        Fragment::Attribute(attribute) => {
            write_attribute(style, out, attribute, TypeSuffix::Always)
        }
        Fragment::Type(ty) => write_type(style, out, ty),
    }
}

/// What goes between the parentheses of `loc(...)`.
pub fn write_location(style: &mut impl Style, out: &mut String, location: Location) {
    match location.kind().unwrap_or(&LocationKind::Unknown) {
        LocationKind::Unknown => out.push_str("unknown"),
        LocationKind::Named(name) => write_string(out, name.as_bytes()),
        LocationKind::NamedAt(name, inner) => {
            write_string(out, name.as_bytes());
            list(out, "(", [*inner], ")", |out, inner| style.location(out, inner));
        }
        LocationKind::File { file, start, end } => {
            write_string(out, file.as_bytes());
            _ = write!(out, ":{}:{}", start.0, start.1);
            if start.0 != end.0 {
                _ = write!(out, " to {}:{}", end.0, end.1);
            } else if start.1 != end.1 {
                _ = write!(out, " to :{}", end.1);
            }
        }
        LocationKind::CallSite { callee, caller } => {
            out.push_str("callsite(");
            style.location(out, *callee);
            out.push_str(" at ");
            style.location(out, *caller);
            out.push(')');
        }
        LocationKind::Fused(parts) => {
            list(out, "fused[", parts, "]", |out, &part| style.location(out, part));
        }
        LocationKind::FusedWith(metadata, parts) => {
            out.push_str("fused<");
            style.attribute(out, *metadata, TypeSuffix::Always);
            list(out, ">[", parts, "]", |out, &part| style.location(out, part));
        }
    }
}

pub fn write_symbol(out: &mut String, name: &str) {
    out.push('@');
    write_keyword_or_string(out, name);
}

pub fn write_keyword_or_string(out: &mut String, name: &str) {
    let is_keyword = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte));
    if is_keyword { out.push_str(name) } else { write_string(out, name.as_bytes()) }
}

pub fn write_string(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => _ = write!(out, "\\{byte:02X}"),
        }
    }
    out.push('"');
}

/// `open item, item, ... close`.
pub fn list<T>(
    out: &mut String,
    open: &str,
    items: impl IntoIterator<Item = T>,
    close: &str,
    mut each: impl FnMut(&mut String, T),
) {
    out.push_str(open);
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.push_str(", ");
        }
        each(out, item);
    }
    out.push_str(close);
}

pub(crate) fn write_list(
    f: &mut fmt::Formatter<'_>,
    items: impl IntoIterator<Item: fmt::Display>,
) -> fmt::Result {
    let mut text = String::new();
    list(&mut text, "", items, "", |out, item| _ = write!(out, "{item}"));
    f.write_str(&text)
}
