//! A plugin for lit-tests/plugins/: built-in passes under other names, and passes that misbehave.

use rt_ir::{Diagnostic, Module, Op, OpKind, OpState, Place, Result, Traits};
use rt_passes::{Pass, PassContext, PassInfo};

rt_passes::export_plugin!(CANONICALIZE, CSE, FOLD_BN, MARK at TloopEnd, PANIC, BREAK, INVENT, REFUSE);

const CANONICALIZE: PassInfo = PassInfo { name: "their-canonicalize", ..rt_passes::CANONICALIZE };
const CSE: PassInfo = PassInfo { name: "their-cse", ..rt_passes::CSE };
const FOLD_BN: PassInfo = PassInfo { name: "their-fold-bn", ..rt_passes::FOLD_BN };

struct Function(fn(&mut PassContext, &mut Module, Op) -> Result<()>);

impl Pass for Function {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        self.0(cx, module, root)
    }
}

macro_rules! pass {
    ($name:literal, $doc:literal, $run:expr) => {
        PassInfo { name: $name, doc: $doc, options: &[], create: |_| Ok(Box::new(Function($run))) }
    };
}

fn first_computation(module: &Module, root: Op) -> Op {
    let computes =
        |&op: &Op| module.has_traits(op, Traits::PURE) && !module.operands(op).is_empty();
    module.walk(root).into_iter().find(computes).expect("the test has one")
}

const MARK: PassInfo =
    pass!("mark", "Marks and counts the op that it runs on.", |cx, module, root| {
        module.set_attribute(root, "test.marked", rt_ir::Attribute::string("yes"));
        cx.count("marks", 1);
        Ok(())
    });

const PANIC: PassInfo = pass!("panic", "Panics.", |_, _, _| panic!("on purpose"));

const BREAK: PassInfo = pass!("break", "Erases an op that is still used.", |_, module, root| {
    module.erase(first_computation(module, root));
    Ok(())
});

const INVENT: PassInfo = pass!("invent", "Adds an op that nothing defines.", |_, module, root| {
    let anchor = first_computation(module, root);
    let state = OpState::new(OpKind::Unregistered("their.own".into()));
    let op = module.create_op(state, module.location(anchor));
    module.insert(op, Place::Before(anchor));
    Ok(())
});

const REFUSE: PassInfo = pass!("refuse", "Fails, and points at an operand.", |_, module, root| {
    let operand = module.operand_location(first_computation(module, root), 0);
    let error =
        Diagnostic::error("test::refused", "this is refused").with_label(operand, "this one");
    Err(error.with_help("try another"))
});
