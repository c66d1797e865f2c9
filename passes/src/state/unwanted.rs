//! Skipping what only the caller's outputs need, in a step that is taken for its states alone.

use rt_dialects::graph::{Constant, If, Yield};
use rt_ir::{Attribute, AttributeKind, Builder, Expr, Module, Op, Place, Traits, Type, Value};
use rt_runtime::DType;
use rustc_hash::FxHashSet;

/// Computes the first `count` operands of `exit` only if `wanted` holds.
pub fn skip_unless(module: &mut Module, wanted: Value, exit: Op, count: usize) {
    let block = module.parent_block(exit).expect("it ends a block");
    let mut results = module.operands(exit).to_vec();
    let mut needed: FxHashSet<Value> = results[count..].iter().copied().collect();
    let mut used: FxHashSet<Value> = results.iter().copied().collect();
    let mut skippable = Vec::new();
    let ops: Vec<Op> = module.ops(block).filter(|&op| op != exit).collect();
    for &op in ops.iter().rev() {
        let is_pure = |op| module.has_traits(op, Traits::PURE) || !module.regions(op).is_empty();
        let has_effects =
            !module.walk(op).into_iter().all(|it| is_pure(it) || module.is::<Yield>(it));
        let reads = module.captured_values(&[op]);
        if has_effects || module.results(op).any(|result| needed.contains(&result)) {
            needed.extend(&reads);
        } else if !module.results(op).any(|result| used.contains(&result)) {
            module.erase(op);
            continue;
        } else if !module.has_traits(op, Traits::CONSTANT) {
            skippable.push(op);
        }
        used.extend(reads);
    }
    if skippable.is_empty() {
        return;
    }

    let ((then_region, taken), (else_region, skipped)) =
        (module.create_body(&[]), module.create_body(&[]));
    for &op in skippable.iter().rev() {
        module.insert(op, Place::End(taken));
    }
    let mut builder = Builder::before(module, exit);
    let types: Vec<Type> = results[..count].iter().map(|&it| builder.module.ty(it)).collect();
    builder.inside(taken).build_typed(Yield { values: results[..count].to_vec() }, &[]);

    let (mut placeholders, mut either) = (Vec::new(), Vec::new());
    for ty in types {
        let shape = ty.shape().expect("it has a rank").iter().map(|extent| extent.as_constant());
        let sizes: Vec<i64> = shape.clone().map(|size| size.unwrap_or(0)).collect();
        let dtype = ty.dtype().expect("a port holds numbers");
        placeholders.push(placeholder(&mut builder.inside(skipped), &sizes, dtype));
        let shape: Vec<Expr> = shape.map(|size| size.map_or(Expr::UNKNOWN, Expr::from)).collect();
        either.push(Type::tensor(shape, ty.element()));
    }
    builder.inside(skipped).build_typed(Yield { values: placeholders }, &[]);
    let branch = builder.build_typed(If::new(wanted, then_region, else_region), &either);
    results.splice(..count, module.results(branch));
    module.set_operands(exit, &results);
}

/// Zeros, for a result that nothing reads.
pub fn placeholder(builder: &mut Builder, shape: &[i64], dtype: DType) -> Value {
    let ty =
        Type::tensor(shape.iter().map(|&size| Expr::from(size)).collect::<Vec<_>>(), dtype.into());
    let data = vec![0; if shape.contains(&0) { 0 } else { dtype.size() }];
    builder.value(Constant { value: Attribute::new(AttributeKind::Dense { ty, data }) })
}
