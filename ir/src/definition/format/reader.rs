//! From a format string to its elements.

use super::{Element, Format};
use crate::definition::constraints::groups;
use crate::definition::{Arity, OpInfo};

pub(super) fn read(info: &'static OpInfo, text: &'static str) -> Result<Format, String> {
    let mut reader = Reader { info, rest: text, placed: Vec::new(), dictionaries: 0 };
    let mut elements = Vec::new();
    while !reader.rest.trim_start().is_empty() {
        elements.push(reader.element()?);
    }
    if reader.dictionaries != 1 {
        return Err("it needs one `attr-dict`".to_owned());
    }
    let operands = info.operands.iter().map(|group| group.name);
    let others = info.regions.iter().chain(info.successors).map(|field| field.name);
    if let Some(missing) = operands.chain(others).find(|name| !reader.placed.contains(name)) {
        return Err(format!("`${missing}` is missing"));
    }
    let placed = info.attributes.iter().filter(|it| reader.placed.contains(&it.field));
    Ok(Format { info, text, elements, placed_attributes: placed.map(|it| it.name).collect() })
}

struct Reader {
    info: &'static OpInfo,
    rest: &'static str,
    /// The fields that have been met, other than inside `type(..)`.
    placed: Vec<&'static str>,
    dictionaries: usize,
}

impl Reader {
    fn element(&mut self) -> Result<Element, String> {
        if self.eat("`") {
            let (literal, rest) = self.rest.split_once('`').ok_or("a literal has no end")?;
            self.rest = rest;
            return Ok(match literal {
                "" => Element::Space(false),
                " " => Element::Space(true),
                _ => Element::Literal(literal),
            });
        }
        if self.eat("attr-dict") {
            self.dictionaries += 1;
            return Ok(Element::Dictionary { has_keyword: self.eat("-with-keyword") });
        }
        if self.eat("type(") {
            let group = self.group()?;
            self.expect(")")?;
            return Ok(Element::Types(group));
        }
        if self.eat("functional-type(") {
            let inputs = self.group()?;
            self.expect(",")?;
            let results = self.group()?;
            self.expect(")")?;
            return Ok(Element::FunctionType { inputs, results });
        }
        if self.eat("mixed(") {
            return self.mixed();
        }
        if self.eat("(") {
            return self.optional();
        }
        self.field()
    }

    fn mixed(&mut self) -> Result<Element, String> {
        let first = self.field()?;
        self.expect(",")?;
        let second = self.field()?;
        self.expect(")")?;
        let (Element::Operands(operands), Element::Attribute(attribute)) = (first, second) else {
            return Err("`mixed` takes operands and an attribute".to_owned());
        };
        Ok(Element::Mixed { operands, attribute })
    }

    fn optional(&mut self) -> Result<Element, String> {
        let (mut elements, mut anchor) = (Vec::new(), None);
        while !self.eat(")?") {
            elements.push(self.element()?);
            if self.eat("^") {
                anchor = Some(elements.len() - 1);
            }
        }
        let anchor = anchor.ok_or("an optional group needs a `^`")?;
        match elements[anchor] {
            Element::Operands(group) if self.info.operands[group].arity != Arity::One => {}
            Element::Attribute(_) | Element::Region(_) => {}
            _ => return Err("a `^` must follow a field that can be absent".to_owned()),
        }
        if !matches!(elements[0], Element::Literal(_) | Element::Operands(_)) {
            return Err("an optional group must start with a literal or operands".to_owned());
        }
        Ok(Element::Optional { elements, anchor })
    }

    fn field(&mut self) -> Result<Element, String> {
        let (info, name) = (self.info, self.name()?);
        if self.placed.contains(&name) {
            return Err(format!("`${name}` is there twice"));
        }
        self.placed.push(name);
        if let Some(group) = info.operands.iter().position(|it| it.name == name) {
            Ok(Element::Operands(group))
        } else if let Some(position) = info.attributes.iter().position(|it| it.field == name) {
            Ok(Element::Attribute(position))
        } else if let Some(position) = info.regions.iter().position(|it| it.name == name) {
            Ok(Element::Region(position))
        } else if let Some(position) = info.successors.iter().position(|it| it.name == name) {
            Ok(Element::Successor(position))
        } else {
            Err(format!("`${name}` is no operand, attribute, region or successor"))
        }
    }

    fn group(&mut self) -> Result<usize, String> {
        let name = self.name()?;
        let number = groups(self.info).position(|group| group.name == name);
        number.ok_or_else(|| format!("`${name}` is no operand or result"))
    }

    fn name(&mut self) -> Result<&'static str, String> {
        self.expect("$")?;
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        let name;
        (name, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        Ok(name)
    }

    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) {
            return Ok(());
        }
        Err(format!("expected `{token}` at \"{}\"", self.rest.trim_start()))
    }
}
