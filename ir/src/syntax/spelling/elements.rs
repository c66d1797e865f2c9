//! The attributes that hold many elements, as text.

use std::fmt::Write;

use super::{list, write_keyword_or_string, write_string};
use crate::syntax::numbers::write_element;
use crate::{Attribute, AttributeKind, Expr, Type};

/// Writes an `array`, `dense`, `dense_resource` or `sparse` attribute, without its `: type`.
pub fn write(out: &mut String, attribute: Attribute, hex_above: usize) {
    match attribute.kind() {
        AttributeKind::IntegerArray { element, values } => {
            let size = element.storage_bytes().unwrap_or(8).min(8);
            write_array(out, *element, values.iter(), |out, value| {
                write_element(out, &value.to_le_bytes()[..size], *element);
            });
        }
        AttributeKind::NumberArray { element, data } => {
            let items = data.chunks_exact(element.storage_bytes().unwrap_or(1));
            write_array(out, *element, items, |out, bytes| write_element(out, bytes, *element));
        }
        AttributeKind::DenseResource { name, .. } => {
            out.push_str("dense_resource<");
            write_keyword_or_string(out, name);
            out.push('>');
        }
        AttributeKind::Sparse { indices, values, .. } => {
            out.push_str("sparse<");
            if !matches!(indices.kind(), AttributeKind::Dense { data, .. } if data.is_empty()) {
                write_literal(out, *indices, usize::MAX);
                out.push_str(", ");
                write_literal(out, *values, hex_above);
            }
            out.push('>');
        }
        _ => {
            out.push_str("dense<");
            write_literal(out, attribute, hex_above);
            out.push('>');
        }
    }
}

fn write_array<T>(
    out: &mut String,
    element: Type,
    items: impl ExactSizeIterator<Item = T>,
    each: impl FnMut(&mut String, T),
) {
    _ = write!(out, "array<{element}");
    list(out, if items.len() == 0 { "" } else { ": " }, items, ">", each);
}

/// What goes between the angle brackets of `dense<...>`.
fn write_literal(out: &mut String, attribute: Attribute, hex_above: usize) {
    let Some((shape, element)) = attribute.ty().and_then(Type::ranked_parts) else { return };
    match attribute.kind() {
        AttributeKind::DenseStrings { strings, .. } => {
            write_nested(out, shape, strings.iter(), |out, string| write_string(out, string));
        }
        AttributeKind::Dense { data, .. } => {
            let items = data.chunks_exact(element.storage_bytes().unwrap_or(1));
            // Upstream's hex for one-bit complex numbers and zero-bit integers does not read back.
            let has_hex = element.bit_width().map_or(data.len() > 2 * items.len(), |bits| bits > 0);
            if items.len() <= hex_above.max(1) || !has_hex {
                write_nested(out, shape, items, |out, bytes| write_element(out, bytes, element));
            } else if element.bit_width() == Some(1) {
                let pack = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit & 1);
                write_hex(out, &data.chunks(8).map(pack).collect::<Vec<_>>());
            } else {
                write_hex(out, data);
            }
        }
        _ => {}
    }
}

fn write_hex(out: &mut String, bytes: &[u8]) {
    _ = write!(out, "\"0x{}\"", const_hex::encode_upper(bytes));
}

/// The elements in a level of brackets for each axis, or alone if there is only one.
fn write_nested<T>(
    out: &mut String,
    shape: &[Expr],
    items: impl ExactSizeIterator<Item = T>,
    mut each: impl FnMut(&mut String, T),
) {
    let shape = if items.len() == 1 { &[] } else { shape };
    let sizes = shape.iter().rev().map(|dim| dim.as_constant().unwrap_or(1) as usize);
    let rows: Vec<usize> = sizes
        .scan(1, |row: &mut usize, size| {
            *row = row.saturating_mul(size);
            Some(*row)
        })
        .collect();
    let edges = |position: usize| rows.iter().filter(|&&row| position.is_multiple_of(row)).count();
    list(out, "", items.enumerate(), "", |out, (position, item)| {
        out.extend(std::iter::repeat_n('[', edges(position)));
        each(out, item);
        out.extend(std::iter::repeat_n(']', edges(position + 1)));
    });
}
