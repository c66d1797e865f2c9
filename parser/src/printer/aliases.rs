//! Types, attributes and locations as the printer writes them: with aliases for some, with large
//! constants elided on request, and with a note of each weight that they name.

use std::cell::OnceCell;
use std::fmt::Write;

use rt_ir::syntax::spelling::{self, Style, TypeSuffix};
use rt_ir::{
    Attribute, AttributeKind, Dictionary, Fragment, Location, LocationKind, Module, Name, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::PrintOptions;
use crate::lexer::{Kind, token_at};

pub(super) struct Aliases<'m> {
    module: &'m Module,
    options: &'m PrintOptions,
    names: FxHashMap<Fragment, String>,
    /// How many aliases have each prefix.
    counts: FxHashMap<&'static str, usize>,
    /// The line that defines each alias, after those it uses, and whether it is a location's.
    lines: Vec<(String, bool)>,
    /// Whether a location is used as an attribute, and so must be defined before its use.
    has_early_location: bool,
    /// A program has few types and uses each very often.
    types: FxHashMap<Type, String>,
    weights: Vec<Name>,
    seen_weights: FxHashSet<Name>,
    /// The offset at which each line of the source starts.
    line_starts: OnceCell<Vec<u32>>,
}

impl<'m> Aliases<'m> {
    pub fn new(module: &'m Module, options: &'m PrintOptions) -> Aliases<'m> {
        Aliases {
            module,
            options,
            names: FxHashMap::default(),
            counts: FxHashMap::default(),
            lines: Vec::new(),
            has_early_location: false,
            types: FxHashMap::default(),
            weights: Vec::new(),
            seen_weights: FxHashSet::default(),
            line_starts: OnceCell::new(),
        }
    }

    /// The definitions that go before the ops, and those that go after them.
    pub fn definitions(&self) -> (String, String) {
        let (mut before, mut after) = (String::new(), String::new());
        for (line, is_location) in &self.lines {
            (if *is_location && !self.has_early_location { &mut after } else { &mut before })
                .push_str(line);
        }
        (before, after)
    }

    /// The weights that have been named, in order.
    pub fn weights(&self) -> &[Name] {
        &self.weights
    }

    #[inline]
    pub fn ty(&mut self, out: &mut String, ty: Type) {
        if let Some(text) = self.types.get(&ty) {
            return out.push_str(text);
        }
        let start = out.len();
        spelling::write_type(self, out, ty);
        self.types.insert(ty, out[start..].to_owned());
    }

    pub fn dictionary(&mut self, out: &mut String, dictionary: Dictionary) {
        spelling::write_dictionary(self, out, dictionary);
    }

    /// Writes the alias of `value`, defining it on its first use.
    fn alias(&mut self, out: &mut String, value: Fragment, prefix: &'static str) {
        if let Some(name) = self.names.get(&value) {
            return out.push_str(name);
        }
        let mut definition = String::new();
        match value {
            Fragment::Attribute(attribute) => {
                self.in_place(&mut definition, attribute, TypeSuffix::Always)
            }
            _ => spelling::write_fragment(self, &mut definition, value),
        }
        let count = self.counts.entry(prefix).or_default();
        let mut name = prefix.to_owned();
        if *count > 0 {
            _ = write!(name, "{count}");
        }
        *count += 1;
        out.push_str(&name);
        self.lines.push((format!("{name} = {definition}\n"), prefix == "#loc"));
        self.names.insert(value, name);
    }

    fn in_place(&mut self, out: &mut String, mut attribute: Attribute, suffix: TypeSuffix) {
        let is_large = self.is_large(attribute);
        match *attribute.kind() {
            AttributeKind::DenseResource { name, .. } if !is_large => self.note_weight(name),
            AttributeKind::Dense { ty, .. }
            | AttributeKind::DenseStrings { ty, .. }
            | AttributeKind::Sparse { ty, .. }
                if is_large =>
            {
                attribute =
                    Attribute::new(AttributeKind::DenseResource { ty, name: "__elided__".into() });
            }
            _ => {}
        }
        spelling::write_attribute(self, out, attribute, suffix);
    }

    /// Whether `attribute` has more elements than are to be written. A splat never has.
    fn is_large(&self, attribute: Attribute) -> bool {
        let Some(limit) = self.options.elide_elements_above else { return false };
        let Some((shape, element)) = attribute.ty().and_then(Type::ranked_parts) else {
            return false;
        };
        let is_splat = match attribute.kind() {
            AttributeKind::Dense { data, .. } => Some(data.len()) == element.storage_bytes(),
            AttributeKind::DenseStrings { strings, .. } => strings.len() == 1,
            _ => false,
        };
        let sizes = shape.iter().filter_map(|dim| dim.as_constant());
        !is_splat && sizes.fold(1_usize, |count, size| count.saturating_mul(size as usize)) > limit
    }

    fn note_weight(&mut self, name: Name) {
        if self.seen_weights.insert(name) {
            self.weights.push(name);
        }
    }

    /// Opaque text can name weights too.
    fn note_weights_in(&mut self, text: &str) {
        for (at, keyword) in text.match_indices("dense_resource<") {
            let token = token_at(text, at + keyword.len());
            if matches!(token.kind, Kind::Identifier | Kind::String) {
                self.note_weight(text[token.start..token.end].trim_matches('"').into());
            }
        }
    }

    /// `location` as it is written: an op that was given none is where it stands in its source.
    fn written(&self, location: Location) -> Location {
        let (None, Some(span), Some(source)) =
            (location.kind(), location.span(), self.module.source())
        else {
            return location
                .kind()
                .map_or_else(|| Location::new(LocationKind::Unknown), |_| location.without_span());
        };
        let starts = self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', source.text.as_bytes());
            [0].into_iter().chain(ends.map(|end| end as u32 + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= span.start);
        let start = (line as u32, span.start - starts[line - 1] + 1);
        Location::new(LocationKind::File { file: source.name.as_str().into(), start, end: start })
    }

    fn prefix_of(&mut self, attribute: Attribute) -> Option<&'static str> {
        match attribute.kind() {
            AttributeKind::AffineMap(_) => Some("#map"),
            AttributeKind::IntegerSet(_) => Some("#set"),
            AttributeKind::Location(_) => {
                self.has_early_location = true;
                Some("#loc")
            }
            _ => None,
        }
    }
}

impl Style for Aliases<'_> {
    fn attribute(&mut self, out: &mut String, attribute: Attribute, suffix: TypeSuffix) {
        match self.prefix_of(attribute).filter(|_| !self.options.local_scope) {
            Some(prefix) => self.alias(out, Fragment::Attribute(attribute), prefix),
            None => self.in_place(out, attribute, suffix),
        }
    }

    fn fragment(&mut self, out: &mut String, fragment: Fragment) {
        match fragment {
            Fragment::Text(text) => {
                self.note_weights_in(&text);
                out.push_str(&text);
            }
            Fragment::Attribute(attribute) => {
                let prefix = self.prefix_of(attribute).unwrap_or("#attr");
                self.alias(out, fragment, prefix);
            }
            Fragment::Type(ty) if ty.bit_width().is_some() => self.ty(out, ty),
            Fragment::Type(_) => self.alias(out, fragment, "!type"),
        }
    }

    fn location(&mut self, out: &mut String, location: Location) {
        let location = self.written(location);
        if self.options.local_scope {
            return spelling::write_location(self, out, location);
        }
        self.alias(
            out,
            Fragment::Attribute(Attribute::new(AttributeKind::Location(location))),
            "#loc",
        );
    }

    fn hex_above(&self) -> usize {
        self.options.hex_above
    }
}
