//! A plugin for lit-tests/plugins/: an op for each way in which a definition uses its host.

#[path = "../../../examples/language/src/ops.rs"]
mod calc;

use rt_ir::definition::{Fields, Folded};
use rt_ir::eval::{Flow, Frame};
use rt_ir::expr::Atom;
use rt_ir::infer::{Inference, Relation};
use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle};
use rt_ir::{
    Builder, Definition, Diagnostic, Dialect, Expr, Location, Module, Op, OpState, Registry,
    Result, Type, Value, define_op,
};

rt_passes::export_dialects!(register);

fn register(registry: &mut Registry) {
    registry.register(&calc::DIALECT);
    registry.register(&Dialect {
        name: "probe",
        doc: "Ops for tests.",
        ops: &[Halve::INFO, Jump::INFO, Scope::INFO, End::INFO, Offset::INFO, Panic::INFO],
    });
}

define_op! {
    /// Derives an extent, requires one, and labels an attribute.
    struct Halve = "probe.halve" [PURE, SHAPE_POLYMORPHIC] {
        operands { input: Value where TENSOR }
        attributes { times: i64 = 1 }
    }
}

impl Definition for Halve {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let mut dims = cx.dims(self.input);
        if let Some(first) = dims.iter_mut().flatten().next() {
            let whole = *first;
            cx.require(whole.expr(), Relation::AtLeast, 2.into());
            *first = cx.derive(whole.expr().floor_div(2), &[whole], || format!("half of {whole}"));
        }
        Ok(vec![cx.tensor(dims, cx.ty(self.input).element())])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        if self.times == 1 {
            return Ok(());
        }
        let error = Diagnostic::error("probe::times", "it halves once");
        Err(error.with_label(module.attribute_location(op, "times"), "not 1"))
    }
}

define_op! {
    /// Has a successor.
    struct Jump = "probe.jump" [TERMINATOR] {
        operands { passed: Value }
        successors { target }
    }
}

impl Definition for Jump {
    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Branch(self.target, vec![self.passed]))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        Ok(Jump { passed: parser.operand()?, target: parser.successor()? }.into_state(&[]))
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.text(" ");
        printer.value(self.passed);
        printer.text(" ");
        printer.successor(self.target);
    }
}

define_op! {
    /// Implies its terminator.
    struct Scope = "probe.scope" [SINGLE_BLOCK] {
        regions { body }
    }
}

impl Definition for Scope {
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let body = parser.region(&[])?;
        let module = parser.module();
        if module.blocks(body).is_empty() {
            let block = module.create_block();
            module.append_block(body, block);
        }
        let block = module.entry_block(body);
        if module.last_op(block).is_none_or(|op| !module.is::<End>(op)) {
            Builder::at_end(module, block, Location::default()).build(End {});
        }
        Ok(Scope { body }.into_state(&[]))
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.text(" ");
        printer.region(self.body, RegionStyle { hide_terminator: true, ..RegionStyle::default() });
    }
}

define_op! {
    /// Looks at its parent.
    struct End = "probe.end" [TERMINATOR] {}
}

impl Definition for End {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        if module.parent_op(op).is_some_and(|parent| module.view::<Scope>(parent).is_some()) {
            return Ok(());
        }
        Err(Diagnostic::error("probe::place", "it only ends a scope"))
    }
}

define_op! {
    /// Is written with an expression, and folds.
    struct Offset = "probe.offset" [PURE] {
        operands { base: Value where INDEX }
        attributes { by: i64 }
    }
}

impl Definition for Offset {
    fn fold(&self, _: &Module, _: Op) -> Option<Folded> {
        (self.by == 0).then_some(Folded::Value(self.base))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let sum = parser.expr()?;
        let [Atom::Variable(index)] = sum.leaves()[..] else {
            return Err(parser.error("it adds to one value"));
        };
        let base = Value::from_index(index as usize);
        Ok(Offset { base, by: sum.constant_term() }.into_state(&[Type::index()]))
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.text(" ");
        printer.expr(Expr::variable(self.base.index() as u32) + self.by);
    }
}

define_op! {
    /// Has a fault.
    struct Panic = "probe.panic" [] {}
}

impl Definition for Panic {
    fn print(&self, _: &mut dyn OpPrinter<'_>) {
        panic!("out of ink");
    }
}
