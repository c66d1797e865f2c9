//! `--make-batch-symbolic`: lets a model that was exported for one sample take any number.
//!
//! ```text
//! @main(%x: 1x4x4x4)                      @main(%x: [batch, 4, 4, 4])
//!   %rows = reshape %x, [1, -1]             %rows = reshape %x, [batch, 64]
//!   %y = matmul %rows, %w                   %y = matmul %rows, %w
//! ```
//!
//! Finding each 1 that means the batch would be guesswork. Instead, the graph is typed for one
//! sample, and [`places`] follows where in each tensor the samples would lie side by side. If it
//! reaches the outputs, every op has been shown to treat each sample on its own, and so the new
//! graph gives what the old one gives for each sample in turn. [`edits`] then changes the few ops
//! that name a size: sizes that are read stay those of one sample, and reshapes gain the batch.

mod edits;
mod places;

use rt_dialects::func;
use rt_ir::expr::Atom;
use rt_ir::infer::{self, Shapes};
use rt_ir::{Diagnostic, Expr, Module, Op, Result, Value};

use crate::{Pass, PassContext, PassInfo};

/// Lets a model whose batch is the constant 1 take any batch.
pub const MAKE_BATCH_SYMBOLIC: PassInfo = PassInfo {
    name: "make-batch-symbolic",
    doc: "Lets a model whose batch is the constant 1 take any batch.\n\n\
          The first axis of each input of `@main` that has several becomes a symbol, if it is 1 or \
          open. The model then gives for each sample what it gave for that sample alone. If that \
          cannot be proved, nothing changes, and the error names the op that may mix samples.",
    options: &[],
    create: |_| Ok(Box::new(MakeBatchSymbolic)),
};

struct MakeBatchSymbolic;

impl Pass for MakeBatchSymbolic {
    fn run(&self, _: &mut PassContext, module: &mut Module, _: Op) -> Result<()> {
        make_batch_symbolic(module)
    }
}

/// Runs [`MAKE_BATCH_SYMBOLIC`]. A batch that an input has been given is taken for an open one.
pub fn make_batch_symbolic(module: &mut Module) -> Result<()> {
    let (main, function) = func::main(module)?;
    let arguments = module.arguments(module.entry_block(function.body));
    let inputs: Vec<Value> =
        arguments.iter().copied().filter(|&it| has_batch(module, it)).collect();
    let Some(&first) = inputs.first() else {
        return Err(Diagnostic::error("pass::batch", "no input has a batch of 1, or an open one")
            .with_label(module.location(main), "a batch is the first of several axes"));
    };
    let symbol = batch_symbol(module, arguments, first);

    let mut single = module.clone();
    for &input in &inputs {
        let mut shape = single.ty(input).shape().unwrap_or_default().to_vec();
        shape[0] = Expr::ONE;
        infer::set_input_shape(&mut single, main, &infer::model_name(module, input), &shape)?;
    }
    let shapes = Shapes::inside(&single, main);
    if !shapes.is_sound() {
        return Err(infer::diagnose(&single, main).swap_remove(0));
    }
    let edits = places::trace(&shapes, main, &inputs)?;
    drop(shapes);

    edits::apply(&mut single, first, edits);
    // The edits hold the other sizes of a sample as constants.
    infer::assume_input_shapes(&mut single, first);
    for &input in &inputs {
        infer::open_input_axis(&mut single, input, 0, symbol);
    }
    infer::infer_afresh(&mut single, main);
    *module = single;
    Ok(())
}

fn has_batch(module: &Module, input: Value) -> bool {
    let own = infer::declared_type(module, input).and_then(|ty| ty.shape());
    let Some(shape @ [_, _, ..]) = module.ty(input).shape() else { return false };
    let first = own.filter(|own| own.len() == shape.len()).unwrap_or(shape)[0];
    module.ty(input).is_tensor() && first.as_constant().is_none_or(|size| size == 1)
}

/// The symbol that `first` has for its batch, or else a new one.
fn batch_symbol(module: &Module, inputs: &[Value], first: Value) -> Expr {
    let shape = |input: Value| module.ty(input).shape().unwrap_or_default();
    let others: Vec<Expr> =
        inputs.iter().flat_map(|&input| shape(input).iter().skip(1)).copied().collect();
    let own = shape(first)[0];
    if matches!(own.as_atom(), Some(Atom::Symbol(_))) && !others.contains(&own) {
        return own;
    }
    let mut name = "batch".to_owned();
    while inputs.iter().any(|&input| shape(input).contains(&Expr::symbol(name.as_str()))) {
        name.push('_');
    }
    Expr::symbol(name.as_str())
}
