//! A plugin's custom form, recorded there and replayed on the host's printer.

use rt_ir::syntax::{OpPrinter, RegionStyle};
use rt_ir::{
    Attribute, Block, Definition, Dictionary, Expr, Module, Name, Op, Region, Result, Type, Value,
};
use serde::{Deserialize, Serialize};

use super::wire::{Text, ValueNumber, numbered_values, position};

/// One call of [`OpPrinter`].
#[derive(Serialize, Deserialize)]
pub enum Printed {
    Text(String),
    Value(ValueNumber),
    Type(Text),
    Attribute(Text),
    UntypedAttribute(Text),
    Symbol(String),
    OptionalDictionary(Text),
    Expr(Text),
    ArgumentLocation(ValueNumber),
    Successor(usize),
    Region { position: usize, hide_arguments: bool, hide_terminator: bool },
}

pub fn record(module: &Module, op: Op, definition: &dyn Definition) -> Vec<Printed> {
    let mut recorder =
        Recorder { module, op, values: numbered_values(module, op), calls: Vec::new() };
    definition.print(&mut recorder);
    recorder.calls
}

pub fn replay(calls: Vec<Printed>, printer: &mut dyn OpPrinter<'_>) -> Result<()> {
    let (module, op) = (printer.module(), printer.op());
    let (dialects, values) = (module.registry(), numbered_values(module, op));
    for call in calls {
        match call {
            Printed::Text(text) => printer.text(&text),
            Printed::Value(number) => printer.value(values[number]),
            Printed::Type(text) => printer.ty(text.ty(dialects)?),
            Printed::Attribute(text) => printer.attribute(text.attribute(dialects)?),
            Printed::UntypedAttribute(text) => printer.untyped_attribute(text.attribute(dialects)?),
            Printed::Symbol(name) => printer.symbol(Name::new(&name)),
            Printed::OptionalDictionary(text) => {
                printer.optional_dictionary(text.dictionary(dialects)?)
            }
            Printed::Expr(text) => printer.expr(text.expr(dialects, &values)?),
            Printed::ArgumentLocation(number) => printer.argument_location(values[number]),
            Printed::Successor(position) => printer.successor(module.successors(op)[position]),
            Printed::Region { position, hide_arguments, hide_terminator } => {
                let style = RegionStyle { hide_arguments, hide_terminator };
                printer.region(module.regions(op)[position], style);
            }
        }
    }
    Ok(())
}

struct Recorder<'m> {
    module: &'m Module,
    op: Op,
    values: Vec<Value>,
    calls: Vec<Printed>,
}

impl<'m> OpPrinter<'m> for Recorder<'m> {
    fn module(&self) -> &'m Module {
        self.module
    }

    fn op(&self) -> Op {
        self.op
    }

    fn text(&mut self, text: &str) {
        self.calls.push(Printed::Text(text.into()));
    }

    fn value(&mut self, value: Value) {
        self.calls.push(Printed::Value(position(&self.values, value)));
    }

    fn ty(&mut self, ty: Type) {
        self.calls.push(Printed::Type(Text::of_type(ty)));
    }

    fn attribute(&mut self, attribute: Attribute) {
        self.calls.push(Printed::Attribute(Text::of(attribute)));
    }

    fn untyped_attribute(&mut self, attribute: Attribute) {
        self.calls.push(Printed::UntypedAttribute(Text::of(attribute)));
    }

    fn symbol(&mut self, name: Name) {
        self.calls.push(Printed::Symbol(name.to_string()));
    }

    fn optional_dictionary(&mut self, dictionary: Dictionary) {
        self.calls.push(Printed::OptionalDictionary(Text::of_dictionary(dictionary)));
    }

    fn expr(&mut self, expr: Expr) {
        let number_of = |variable| position(&self.values, Value::from_index(variable as usize));
        self.calls.push(Printed::Expr(Text::of_expr(expr, number_of)));
    }

    fn argument_location(&mut self, value: Value) {
        self.calls.push(Printed::ArgumentLocation(position(&self.values, value)));
    }

    fn successor(&mut self, block: Block) {
        self.calls.push(Printed::Successor(position(self.module.successors(self.op), block)));
    }

    fn region(&mut self, region: Region, style: RegionStyle) {
        let RegionStyle { hide_arguments, hide_terminator } = style;
        let position = position(self.module.regions(self.op), region);
        self.calls.push(Printed::Region { position, hide_arguments, hide_terminator });
    }
}
