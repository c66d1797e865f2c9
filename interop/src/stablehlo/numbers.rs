//! Reading the dialect's own attributes, which stay text in the IR.

use rt_dialects::fields::payload;
use rt_ir::{Attribute, AttributeKind, Type};

/// The fields of a `#stablehlo.gather<offset_dims = [1], index_vector_dim = 2>` or its like.
pub struct Numbers(Vec<(&'static str, Vec<i64>)>);

impl Numbers {
    /// The fields of `attribute`, which must be called `name`.
    pub fn of(attribute: Attribute, name: &str) -> Option<Numbers> {
        let (mut rest, mut fields) = (payload(attribute, name)?.trim(), Vec::new());
        while !rest.is_empty() {
            let (key, after) = rest.split_once('=')?;
            let (value, after) = match after.trim_start().strip_prefix('[') {
                Some(list) => list.split_once(']')?,
                None => after.split_once(',').unwrap_or((after, "")),
            };
            let numbers = items(value).map(|item| item.parse().ok());
            fields.push((key.trim(), numbers.collect::<Option<Vec<i64>>>()?));
            rest = after.trim_start().trim_start_matches(',').trim_start();
        }
        Some(Numbers(fields))
    }

    /// The list `key`, which is empty if it is left out.
    pub fn list(&self, key: &str) -> &[i64] {
        self.0.iter().find(|(name, _)| *name == key).map_or(&[], |(_, numbers)| numbers)
    }

    /// The integer `key`, which is 0 if it is left out.
    pub fn integer(&self, key: &str) -> i64 {
        self.list(key).first().copied().unwrap_or(0)
    }
}

/// The permutations that put a convolution's operands in the graph's layout, and the result's.
pub struct Layouts {
    /// The batch, the channels, and then the spatial axes.
    pub image: Vec<i64>,
    /// The output channels, the input channels, and then the spatial axes.
    pub filter: Vec<i64>,
    pub result: Vec<i64>,
}

impl Layouts {
    /// Reads `#stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>`.
    pub fn of(attribute: Attribute) -> Option<Layouts> {
        let mut lists = payload(attribute, "#stablehlo.conv")?.split('[').skip(1);
        let mut next = |letters: [&str; 2]| {
            let axes: Vec<&str> = items(lists.next()?.split_once(']')?.0).collect();
            let spatial = (0..axes.len().checked_sub(2)?).map(|axis| axis.to_string());
            let wanted = letters.map(String::from).into_iter().chain(spatial);
            wanted
                .map(|name| Some(axes.iter().position(|&it| it == name)? as i64))
                .collect::<Option<Vec<_>>>()
        };
        Some(Layouts {
            image: next(["b", "f"])?,
            filter: next(["o", "i"])?,
            result: next(["b", "f"])?,
        })
    }
}

/// The `LT` of `#stablehlo<comparison_direction LT>`, or its like.
pub fn chosen(attribute: Attribute) -> Option<&'static str> {
    payload(attribute, "#stablehlo")?.split_whitespace().nth(1)
}

/// The amounts before and after each of `rank` axes. They are 0 if `attribute` is missing.
pub fn padding(attribute: Option<Attribute>, rank: usize) -> Option<Vec<[i64; 2]>> {
    let Some(attribute) = attribute else { return Some(vec![[0, 0]; rank]) };
    let AttributeKind::Dense { ty, data } = attribute.kind() else { return None };
    if ty.element() != Type::int(64) || ty.static_shape()? != [rank, 2] {
        return None;
    }
    // A splat has only one number.
    let mut numbers = data.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes)).cycle();
    (0..rank).map(|_| Some([numbers.next()?, numbers.next()?])).collect()
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
