//! The printer as an op's custom syntax sees it.

use rt_ir::expr::Atom;
use rt_ir::syntax::spelling::{self, Style, TypeSuffix};
use rt_ir::syntax::{OpPrinter, RegionStyle};
use rt_ir::{Attribute, Block, Dictionary, Expr, Module, Name, Op, Region, Type, Value};

use super::Printer;

impl<'m> OpPrinter<'m> for Printer<'m> {
    fn module(&self) -> &'m Module {
        self.module
    }

    fn op(&self) -> Op {
        self.op
    }

    fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn value(&mut self, value: Value) {
        Printer::value(self, value);
    }

    fn ty(&mut self, ty: Type) {
        self.aliases.ty(&mut self.out, ty);
    }

    fn attribute(&mut self, attribute: Attribute) {
        self.aliases.attribute(&mut self.out, attribute, TypeSuffix::Always);
    }

    fn untyped_attribute(&mut self, attribute: Attribute) {
        self.aliases.attribute(&mut self.out, attribute, TypeSuffix::Never);
    }

    fn symbol(&mut self, name: Name) {
        spelling::write_symbol(&mut self.out, &name);
    }

    fn optional_dictionary(&mut self, dictionary: Dictionary) {
        Printer::optional_dictionary(self, dictionary);
    }

    /// Terms sort by their variables' numbers. Those are renumbered in the order of the text first,
    /// since the order in which values were created does not survive printing and reading.
    fn expr(&mut self, expr: Expr) {
        let value_of = |atom| match atom {
            Atom::Variable(number) => Some(Value::from_index(number as usize)),
            _ => None,
        };
        let mut values: Vec<_> = expr.leaves().into_iter().filter_map(value_of).collect();
        values.sort_by_key(|&value| self.names.rank(value));
        let renumbered = expr.substitute(&mut |atom| {
            let position = values.iter().position(|&value| Some(value) == value_of(atom))?;
            Some(Expr::variable(position as u32))
        });
        _ = renumbered.write_with(&mut self.out, &mut |out, number| {
            write!(out, "%{}", self.names.of(values[number as usize]))
        });
    }

    fn argument_location(&mut self, value: Value) {
        self.location(self.module.value_location(value));
    }

    fn successor(&mut self, block: Block) {
        self.block_name(block);
    }

    fn region(&mut self, region: Region, style: RegionStyle) {
        Printer::region(self, region, style, false);
    }
}
