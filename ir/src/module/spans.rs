//! Finding an operand, attribute or type in the text of its op.
//!
//! Only an op's name has its span stored. The rest is found again in the source when a diagnostic
//! needs it, which costs a healthy program nothing and holds for any custom syntax.

use std::ops::Range;

use super::{Module, Op, Value, ValueDef};
use crate::Location;

impl Module {
    /// Where operand `index` of `op` is written, or else where `op` is.
    pub fn operand_location(&self, op: Op, index: usize) -> Location {
        self.narrowed(self.location(op), |words| {
            let (&value, earlier) = self.operands(op).get(..=index)?.split_last()?;
            let name = self.written_name(value)?;
            let repeats = earlier.iter().filter(|&&other| other == value).count();
            let mut uses = words.filter(|word| word.text.strip_prefix('%') == Some(name));
            uses.nth(repeats).map(|word| word.range)
        })
    }

    /// Where the attribute `name` of `op` is written, with its value, or else where `op` is.
    pub fn attribute_location(&self, op: Op, name: &str) -> Location {
        self.narrowed(self.location(op), |words| {
            let key = words.find(|word| word.text.trim_matches('"') == name)?;
            if words.next().is_none_or(|word| word.text != "=") {
                return Some(key.range);
            }
            Some(key.range.start..words.item(key.depth)?.end)
        })
    }

    /// Where the type of `value` is written, or else where `value` is defined.
    pub fn type_location(&self, value: Value) -> Location {
        self.narrowed(self.value_location(value), |words| match self.def(value) {
            ValueDef::Argument(..) => {
                words.next().filter(|word| word.text == ":")?;
                words.item(0)
            }
            ValueDef::Result(op, index) => {
                let is_marker =
                    |word: &Word| word.depth == 0 && matches!(word.text, ":" | "->" | "to");
                let marker = words.clone().filter(is_marker).last()?;
                words.find(|word| word.range == marker.range);
                let is_wrapped = words.clone().next()?.text == "(";
                if is_wrapped {
                    words.next();
                }
                let types: Vec<_> = std::iter::from_fn(|| words.item(is_wrapped.into())).collect();
                if types.len() == self.results(op).len() {
                    Some(types[index as usize].clone())
                } else {
                    None
                }
            }
        })
    }

    /// `location` with the span that `find` picks among the words that follow it.
    fn narrowed(
        &self,
        location: Location,
        find: impl FnOnce(&mut Words) -> Option<Range<usize>>,
    ) -> Location {
        let (Some(source), Some(span)) = (self.source(), location.span()) else { return location };
        let mut words = Words { text: &source.text, at: span.end as usize, depth: 0 };
        find(&mut words).map_or(location, |range| location.with_span(range.into()))
    }
}

/// Roughly the tokens of one op.
#[derive(Clone)]
struct Words<'t> {
    text: &'t str,
    at: usize,
    depth: usize,
}

struct Word<'t> {
    text: &'t str,
    range: Range<usize>,
    /// How many brackets are open around it.
    depth: usize,
}

impl Words<'_> {
    /// The words up to the end of a list item at `depth`, or up to its dictionary or location.
    fn item(&mut self, depth: usize) -> Option<Range<usize>> {
        let first = self.next().filter(|word| word.depth >= depth)?;
        let is_end = |word: &Word| {
            word.depth < depth || (word.depth == depth && matches!(word.text, "," | "{" | "loc"))
        };
        let last = self.take_while(|word| !is_end(word)).last();
        Some(first.range.start..last.unwrap_or(first).range.end)
    }

    /// Moves to the next word. `None` if the line that it is on starts another op.
    fn skip_space(&mut self) -> Option<()> {
        let is_open = self.text.get(..self.at)?.ends_with([',', ':']);
        let mut is_new_line = false;
        loop {
            let rest = self.text.get(self.at..)?;
            let space = rest.len() - rest.trim_start().len();
            is_new_line |= rest[..space].contains('\n');
            self.at += space;
            if !rest[space..].starts_with("//") {
                let continues = rest[space..].starts_with([':', '-', '{', '(', '[', '<', ',']);
                return if !is_new_line || self.depth > 0 || continues || is_open {
                    Some(())
                } else {
                    None
                };
            }
            self.at += rest[space..].find('\n')?;
        }
    }
}

impl<'t> Iterator for Words<'t> {
    type Item = Word<'t>;

    fn next(&mut self) -> Option<Word<'t>> {
        let word = self.read();
        if word.is_none() {
            self.at = self.text.len();
        }
        word
    }
}

impl<'t> Words<'t> {
    fn read(&mut self) -> Option<Word<'t>> {
        self.skip_space()?;
        let rest = &self.text[self.at..];
        let is_name = |c: char| c.is_ascii_alphanumeric() || "_$.#%".contains(c);
        let length = match rest.chars().next()? {
            '"' => {
                let mut is_escaped = false;
                2 + rest[1..].find(|c| {
                    let is_end = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    is_end
                })?
            }
            '%' => rest.find(|c| !is_name(c) && c != '-').unwrap_or(rest.len()),
            _ if rest.starts_with("->") || rest.starts_with(">=") => 2,
            c if is_name(c) => rest.find(|c| !is_name(c)).unwrap_or(rest.len()),
            c => c.len_utf8(),
        };
        let (text, range) = (&rest[..length], self.at..self.at + length);
        self.at = range.end;
        if matches!(text, ")" | "]" | "}" | ">") {
            self.depth = self.depth.checked_sub(1)?;
        }
        let word = Word { text, range, depth: self.depth };
        self.depth += usize::from(matches!(text, "(" | "[" | "{" | "<"));
        Some(word)
    }
}
