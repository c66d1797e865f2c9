//! `--convert-to-linalg`: nests as upstream's `linalg`, `tensor`, `scf`, `arith` and `math`.
//!
//! A nest that writes one element of each result at each point becomes a `linalg.generic`, and each of its
//! reductions another. See [`structured`]. Any other nest becomes [`loops`] that pass their tensors on.
//!
//! Upstream's types have no symbols and its arithmetic no unsigned integers. So a symbol becomes `?`
//! and an `index` value, and every integer is signless.

mod copies;
mod decompose;
mod emitter;
mod loops;
mod placement;
mod structured;

use rt_dialects::func::{self, Func};
use rt_dialects::{arith, cf, graph, scf, tloop};
use rt_ir::definition::Fields;
use rt_ir::{
    Attribute, AttributeKind, Block, Dictionary, Expr, Module, Op, Region, Result, Type, Value,
};
use rt_passes::conversion::cannot_convert;
use rt_passes::{Pass, PassContext, PassInfo};

pub use self::decompose::DECOMPOSE_LAYERS;
use self::emitter::{Emitter, plain_type};
use crate::tensor;

/// The pass `--convert-to-linalg`.
pub const CONVERT_TO_LINALG: PassInfo = PassInfo {
    name: "convert-to-linalg",
    doc: "Convert `tloop` to upstream's linalg, tensor, scf, arith and math.\n\n\
          A nest that writes each element once becomes a `linalg.generic`, as does each of its \
          reductions. One with an order becomes `scf` loops, and a check becomes `cf.assert`. \
          Schedules are dropped. `--lower-to=linalg` runs this with the passes that it needs.",
    options: &[],
    create: |_| Ok(Box::new(ConvertToLinalg)),
};

struct ConvertToLinalg;

impl Pass for ConvertToLinalg {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in module.walk(root) {
            if !module.is_erased(op)
                && let Some(function) = module.view::<Func>(op)
                && !module.blocks(function.body).is_empty()
            {
                convert_function(module, op, function)?;
            }
        }
        let kept =
            module.attributes(root).entries().iter().filter(|(name, _)| !name.starts_with("rt."));
        module.set_attributes(root, kept.copied().collect());
        Ok(())
    }
}

fn convert_function(module: &mut Module, op: Op, function: Func) -> Result<()> {
    let &[old] = module.blocks(function.body) else {
        return Err(cannot_convert(module, op, "it has several blocks"));
    };
    let inputs: Vec<Type> = function.inputs().iter().map(|&ty| plain_type(ty)).collect();
    let results: Vec<Type> = function.results().iter().map(|&ty| plain_type(ty)).collect();
    let (body, block) = module.create_body(&inputs);
    let mut emitter = Emitter::new(module, block, op);
    let (parameters, arguments) =
        (emitter.module.arguments(old).to_vec(), emitter.module.arguments(block).to_vec());
    emitter.bind_tensors(&parameters, &arguments);
    let values = emitter.tensor_block(old)?;
    let values = emitter.cast_all(&values, &results);
    emitter.builder().build_typed(func::Return { values }, &[]);

    let only_names = |all: &[Dictionary]| -> Vec<Dictionary> {
        all.iter()
            .map(|own| {
                own.entries().iter().copied().filter(|(name, _)| &**name == "rt.name").collect()
            })
            .collect()
    };
    let (arg_attrs, res_attrs) = (only_names(&function.arg_attrs), only_names(&function.res_attrs));
    let converted =
        Func { ty: Type::function(inputs, results), arg_attrs, res_attrs, body, ..function };
    rt_ir::Builder::before(module, op).build_typed(converted, &[]);
    module.erase(op);
    Ok(())
}

impl Emitter<'_> {
    /// Converts the ops on whole tensors in `block`, and gives what it ends with.
    fn tensor_block(&mut self, block: Block) -> Result<Vec<Value>> {
        let mut ops: Vec<Op> = self.module.ops(block).collect();
        let exit = ops.pop().expect("a block has a terminator");
        for op in ops {
            self.location = self.module.location(op);
            let new = self.tensor_op(op)?;
            self.bind_tensors(&Vec::from_iter(self.module.results(op)), &new);
        }
        Ok(self.all(self.module.operands(exit).to_vec()))
    }

    fn tensor_op(&mut self, op: Op) -> Result<Vec<Value>> {
        let types: Vec<Type> =
            self.module.results(op).map(|result| plain_type(self.module.ty(result))).collect();
        if let Some(nest) = self.module.view::<tloop::Nest>(op) {
            return self.nest(op, &nest);
        } else if let Some(tloop::Constant { value }) = self.module.view(op) {
            return Ok(vec![
                self.builder().value_typed(arith::Constant { value: retyped(value) }, types[0]),
            ]);
        } else if let Some(bind) = self.module.view::<tloop::Bind>(op) {
            let size = self.only_element(bind.size);
            let size = self.apply::<arith::IndexCast>(&[size], Type::index());
            self.bind_symbol(bind.symbol, size);
            return Ok(Vec::new());
        } else if let Some(check) = self.module.view::<tloop::Check>(op) {
            return self.check(&check).map(|()| Vec::new());
        } else if let Some(branch) = self.module.view::<tloop::If>(op) {
            let condition = self.only_element(branch.condition);
            let then_region = self.tensor_region(branch.then_region, &[], &types)?;
            let else_region = self.tensor_region(branch.else_region, &[], &types)?;
            return Ok(self.results_of(scf::If { condition, then_region, else_region }, &types));
        } else if let Some(repeat) = self.module.view::<tloop::While>(op) {
            let initial = self.cast_all(&self.all(repeat.initial.clone()), &types);
            let before = self.region(&types, |emitter, states| {
                let condition = emitter
                    .builder()
                    .value(tensor::Extract { source: states[0], indices: Vec::new() });
                Ok(scf::Condition { condition, values: states.to_vec() })
            })?;
            let after = self.tensor_region(repeat.body, &types, &types)?;
            return Ok(self.results_of(scf::While { initial, before, after }, &types));
        }
        let is_graph = self.module.kind(op).dialect() == graph::DIALECT.name;
        let error = cannot_convert(self.module, op, "it has no form in linalg");
        Err(if is_graph {
            error.with_help("use --lower-to=linalg, which lowers the graph first")
        } else {
            error
        })
    }

    fn tensor_region(
        &mut self,
        old: Region,
        arguments: &[Type],
        results: &[Type],
    ) -> Result<Region> {
        let block = self.module.entry_block(old);
        let old_states = self.module.arguments(block).to_vec();
        self.region(arguments, |emitter, states| {
            emitter.bind_tensors(&old_states, states);
            let values = emitter.tensor_block(block)?;
            Ok(scf::Yield { values: emitter.cast_all(&values, results) })
        })
    }

    fn check(&mut self, check: &tloop::Check) -> Result<()> {
        let bounds: Vec<_> = check
            .bounds
            .chunks(2)
            .map(|pair| tloop::Bound { index: pair[0], extent: pair[1] })
            .collect();
        let mut condition = self.all_hold(&bounds)?;
        if let Some(&data) = check.data.first() {
            let flag = self.only_element(data);
            condition = self.apply::<arith::AndI>(&[condition, flag], Type::int(1));
        }
        // Upstream's message is fixed, so it has each size as its expression.
        let mut message = check.message.to_string();
        for value in check.values.iter().map(Expr::to_string) {
            message = message.replacen("{}", &value, 1);
        }
        let message = message.replace("{}", "?").as_str().into();
        self.builder().build_typed(cf::Assert { condition, message }, &[]);
        Ok(())
    }

    fn only_element(&mut self, tensor: Value) -> Value {
        let source = self.get(tensor);
        self.builder().value(tensor::Extract { source, indices: Vec::new() })
    }

    fn results_of<T: Fields>(&mut self, op: T, types: &[Type]) -> Vec<Value> {
        let op = self.builder().build_typed(op, types);
        self.module.results(op).collect()
    }
}

/// The elements `value`, without a sign in their type.
fn retyped(value: Attribute) -> Attribute {
    match value.kind() {
        AttributeKind::Dense { ty, data } => {
            Attribute::new(AttributeKind::Dense { ty: plain_type(*ty), data: data.clone() })
        }
        &AttributeKind::DenseResource { ty, name } => {
            Attribute::new(AttributeKind::DenseResource { ty: plain_type(ty), name })
        }
        _ => value,
    }
}
