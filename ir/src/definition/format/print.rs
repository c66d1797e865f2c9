//! Writing an op by its format.

use super::{DYNAMIC, Element, Format};
use crate::definition::group_sizes::GroupSizes;
use crate::definition::{AttributeField, SEGMENT_SIZES};
use crate::syntax::{OpPrinter, RegionStyle};
use crate::{Attribute, AttributeKind, Dictionary, Module, Op, Type, Value};

impl Format {
    /// The op has been decoded, but need not have been verified.
    pub(in crate::definition) fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let (module, op) = (printer.module(), printer.op());
        let sizes =
            GroupSizes::of_operands(self.info, module.operands(op).len(), module.properties(op));
        let mut writer = Writer {
            format: self,
            module,
            op,
            operand_sizes: sizes.expect("the op was decoded"),
            wants_space: true,
            follows_punctuation: false,
        };
        for element in &self.elements {
            writer.element(printer, element);
        }
    }
}

/// Spaces go where MLIR puts them, so that upstream's ops print alike in both.
struct Writer<'a> {
    format: &'a Format,
    module: &'a Module,
    op: Op,
    operand_sizes: GroupSizes,
    /// False just after an opening bracket.
    wants_space: bool,
    follows_punctuation: bool,
}

impl Writer<'_> {
    fn element(&mut self, printer: &mut dyn OpPrinter<'_>, element: &Element) {
        let (module, op) = (self.module, self.op);
        match *element {
            Element::Literal(token) => self.literal(printer, token),
            Element::Space(is_written) => {
                printer.text(if is_written { " " } else { "" });
                self.wants_space = false;
            }
            Element::Operands(group) => {
                if !self.operands(group).is_empty() {
                    self.start_item(printer);
                    printer.values(self.operands(group));
                }
            }
            Element::Types(group) => {
                if self.types(group).next().is_some() {
                    self.start_item(printer);
                    printer.separated(self.types(group), |printer, ty| printer.ty(ty));
                }
            }
            Element::FunctionType { inputs, results } => {
                self.start_item(printer);
                printer.ty(Type::function(
                    self.types(inputs).collect(),
                    self.types(results).collect(),
                ));
            }
            Element::Mixed { operands, attribute } => self.mixed(printer, operands, attribute),
            Element::Attribute(position) => {
                let Some(value) = self.attribute(position) else { return };
                if *value.kind() == AttributeKind::Unit {
                    // The presence of its optional group says it all.
                    self.wants_space = true;
                    return;
                }
                self.start_item(printer);
                (self.format.info.attributes[position].print)(printer, value);
            }
            Element::Region(position) => {
                self.start_item(printer);
                printer.region(module.regions(op)[position], RegionStyle::default());
            }
            Element::Successor(position) => {
                self.start_item(printer);
                printer.successor(module.successors(op)[position]);
            }
            Element::Dictionary { has_keyword } => {
                let dictionary = self.dictionary();
                if has_keyword && !dictionary.is_empty() {
                    printer.text(" attributes");
                }
                printer.optional_dictionary(dictionary);
            }
            Element::Optional { ref elements, anchor } => {
                if self.is_present(&elements[anchor]) {
                    elements.iter().for_each(|element| self.element(printer, element));
                }
            }
        }
    }

    fn literal(&mut self, printer: &mut dyn OpPrinter<'_>, token: &str) {
        let tight = if self.follows_punctuation { ">)}]," } else { "<>(){}[]," };
        if self.wants_space && !(token.len() == 1 && tight.contains(token)) {
            printer.text(" ");
        }
        printer.text(token);
        self.wants_space = !matches!(token, "<" | "(" | "{" | "[");
        self.follows_punctuation = !token.starts_with(|c: char| c.is_alphabetic() || c == '_');
    }

    fn start_item(&mut self, printer: &mut dyn OpPrinter<'_>) {
        if self.wants_space {
            printer.text(" ");
        }
        self.wants_space = true;
        self.follows_punctuation = false;
    }

    fn mixed(&mut self, printer: &mut dyn OpPrinter<'_>, operands: usize, attribute: usize) {
        self.start_item(printer);
        let entries = self.attribute(attribute).and_then(Vec::<i64>::from_attribute);
        let mut values = self.operands(operands).iter();
        printer.text("[");
        printer.separated(entries.unwrap_or_default(), |printer, entry| {
            if entry == DYNAMIC
                && let Some(&value) = values.next()
            {
                printer.value(value);
            } else {
                printer.text(&entry.to_string());
            }
        });
        printer.text("]");
    }

    fn is_present(&self, anchor: &Element) -> bool {
        match *anchor {
            Element::Operands(group) => !self.operands(group).is_empty(),
            Element::Region(position) => {
                !self.module.blocks(self.module.regions(self.op)[position]).is_empty()
            }
            Element::Attribute(position) => {
                let attribute = &self.format.info.attributes[position];
                let stored = self.module.properties(self.op).get(attribute.name);
                stored.is_some() && stored != (attribute.default)()
            }
            _ => unreachable!("the reader allows no other anchor"),
        }
    }

    fn operands(&self, group: usize) -> &[Value] {
        &self.module.operands(self.op)[self.operand_sizes.range(group)]
    }

    fn types(&self, group: usize) -> impl Iterator<Item = Type> {
        let (module, op) = (self.module, self.op);
        let (operands, results) = match group.checked_sub(self.format.info.operands.len()) {
            None => (self.operands(group), 0..0),
            Some(group) => {
                let count = module.results(op).len();
                let sizes = GroupSizes::of(self.format.info.results.unwrap_or_default(), count);
                // An op with the wrong number of results is shown with them all.
                (&[][..], sizes.map_or(0..count, |sizes| sizes.range(group)))
            }
        };
        let results = module.results(op).skip(results.start).take(results.len());
        operands.iter().copied().chain(results).map(move |value| module.ty(value))
    }

    fn attribute(&self, position: usize) -> Option<Attribute> {
        let attribute = &self.format.info.attributes[position];
        self.module.properties(self.op).get(attribute.name).or_else(attribute.default)
    }

    /// The attributes that have no place of their own.
    fn dictionary(&self) -> Dictionary {
        let (properties, attributes) =
            (self.module.properties(self.op), self.module.attributes(self.op));
        let is_placed =
            |name: &str| name == SEGMENT_SIZES || self.format.placed_attributes.contains(&name);
        let mut others =
            properties.entries().iter().filter(|(name, _)| !is_placed(name)).peekable();
        if others.peek().is_none() {
            return attributes;
        }
        others.chain(attributes.entries()).copied().collect()
    }
}
