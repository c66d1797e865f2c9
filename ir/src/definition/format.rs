//! An op's syntax, declared as a string. One format gives both the parser and the printer.
//!
//! ```text
//! format "$base `[` $indices `]` attr-dict `:` type($base)";
//! ```
//!
//! reads and writes `memref.load %m[%i, %j] : memref<4x4xf32>`. The notation is a subset of MLIR's
//! `assemblyFormat`:
//!
//! | Element | Stands for |
//! |---|---|
//! | `` `to` ``, `` `,` `` | A keyword or punctuation |
//! | `$field` | Operands with commas between them, an attribute, a region or a successor |
//! | `type($field)` | The types of a group of operands or results |
//! | `functional-type($a, $b)` | The types of two groups, as in `(f32, i1) -> f32` |
//! | `mixed($operands, $array)` | `[%i, 4]`: an `array<i64>` in which `i64::MIN` stands for the next operand |
//! | `attr-dict` | The attributes that the format does not name. Every format has one |
//! | `attr-dict-with-keyword` | The same, after the word `attributes` |
//! | ``( `else` $field^ )?`` | Text that is there only if the field marked `^` is. It starts with a keyword, punctuation or operands |
//! | `` ` ` `` and ``` `` ``` | A space where there would be none, and the reverse |
//!
//! A type can be left out if a [constraint](super::constraints) decides it. Otherwise an operand
//! without one must be defined before it is used, and results get theirs from
//! [`Definition::infer`](crate::Definition::infer). How an attribute is written is up to its
//! [`AttributeField`](super::AttributeField).

mod parse;
mod print;
mod reader;

use super::OpInfo;

/// The entry of a `mixed` list that stands for the next operand. It is MLIR's `kDynamic`.
pub const DYNAMIC: i64 = i64::MIN;

/// A format string, checked against its op. Only `define_op!` makes one.
#[doc(hidden)]
#[derive(Debug)]
pub struct Format {
    info: &'static OpInfo,
    text: &'static str,
    elements: Vec<Element>,
    /// The attributes that have a place of their own, and so are not in the dictionary.
    placed_attributes: Vec<&'static str>,
}

/// A group of values is known by its number: operands first, then results. Any other field is known
/// by its position among those of its kind.
#[derive(Debug)]
enum Element {
    Literal(&'static str),
    /// Overrides whether a space comes next.
    Space(bool),
    Operands(usize),
    Types(usize),
    FunctionType {
        inputs: usize,
        results: usize,
    },
    Mixed {
        operands: usize,
        attribute: usize,
    },
    Attribute(usize),
    Region(usize),
    Successor(usize),
    Dictionary {
        has_keyword: bool,
    },
    /// `anchor` is the position of the element that decides whether they are all there.
    Optional {
        elements: Vec<Element>,
        anchor: usize,
    },
}

impl Format {
    /// # Panics
    /// If `text` is not a format for the op `info`.
    pub fn new(info: &'static OpInfo, text: &'static str) -> Format {
        reader::read(info, text)
            .unwrap_or_else(|problem| panic!("in the format of `{}`: {problem}", info.name))
    }

    pub(super) fn text(&self) -> &'static str {
        self.text
    }
}
