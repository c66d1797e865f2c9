//! `--fold-constants`.

use rt_dialects::{arith, graph};
use rt_ir::eval::Datum;
use rt_ir::infer::{Inference, assume_input_shapes};
use rt_ir::{Attribute, AttributeKind, Builder, Diagnostic, Module, Op, Result, Traits, Type, Use};
use rt_runtime::DType;

use crate::{Pass, PassContext, PassInfo, PassOption};

/// `--fold-constants`.
pub const FOLD_CONSTANTS: PassInfo = PassInfo {
    name: "fold-constants",
    doc: "Replaces each pure op whose operands are constants by its result.\n\n\
          The result comes from the op's reference semantics, so any op that the interpreter runs \
          can be folded. Static extents count as constants, also in a shape whose other extents \
          are symbolic. An op that would fail is left to fail when it runs.",
    options: &[PassOption {
        name: "max-elements",
        default: "262144",
        doc: "The largest result to make from operands that are smaller than it.",
    }],
    create: |options| Ok(Box::new(FoldConstants { max_elements: options.get("max-elements")? })),
};

/// How many elements may be computed before the weights that have become unused are freed.
/// A chain of ops on each weight would otherwise hold several copies of the model.
const ELEMENTS_BETWEEN_SWEEPS: usize = 1 << 22;

/// The reference semantics take seconds for this many operations.
const MAX_FLOPS: i64 = 1 << 35;

/// An adapter's product may be scaled, cast and reshaped before it is added to its weight.
const MAX_STEPS_TO_MERGE: usize = 5;

struct FoldConstants {
    max_elements: usize,
}

impl Pass for FoldConstants {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let ops = module.walk(root);
        // Each concat of a chain could double its operands, so none may outgrow the whole model.
        let results = ops.iter().flat_map(|&op| module.results(op));
        let ceiling = results.filter_map(|value| module.constant(value)).map(stored_elements).sum();
        let mut unswept = 0;
        for op in ops {
            if module.is_erased(op) || !is_foldable(module, op) {
                continue;
            }
            let value = match self.fold(module, op, ceiling) {
                Ok(Some(value)) => value,
                Ok(None) => continue,
                Err(reason) => {
                    let message = format!("`{}` of constants stays: {reason}", module.op_name(op));
                    cx.emit(
                        Diagnostic::missed(FOLD_CONSTANTS.name, message)
                            .with_label(module.location(op), "not folded"),
                    );
                    continue;
                }
            };
            let Some(new) = Builder::before(module, op).materialize(op, value) else { continue };
            let old = module.result(op);
            module.set_value_name(new, module.value_name(old));
            module.replace_uses(old, new);
            module.erase_with_dead_producers(op);

            unswept += element_count(module.ty(new)).unwrap_or(0);
            if unswept > ELEMENTS_BETWEEN_SWEEPS {
                module.drop_unused_weights();
                unswept = 0;
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}

impl FoldConstants {
    /// The result of `op` if it is a constant, or why it is not worth making.
    fn fold(
        &self,
        module: &mut Module,
        op: Op,
        ceiling: usize,
    ) -> Result<Option<Attribute>, String> {
        let result = module.result(op);
        if !module.ty(result).is_tensor() {
            return Ok(fold_scalar(module, op));
        }
        let constants: Option<Vec<Attribute>> =
            module.operands(op).iter().map(|&operand| module.constant(operand)).collect();
        let Some(constants) = constants else {
            let extents = static_extents(module, op);
            if extents.is_some() {
                assume_input_shapes(module, result);
            }
            return Ok(extents);
        };

        // The written type may say less than the constant operands do.
        let inferred =
            module.definition(op).and_then(|rule| rule.infer(&mut Inference::of(module, op)).ok());
        let Some(ty) = inferred.and_then(|types| types.first().copied()) else { return Ok(None) };
        let Some(count) = element_count(ty).filter(|_| module.can_replace(result, ty)) else {
            return Ok(None);
        };

        let stored: usize = constants.iter().copied().map(stored_elements).sum();
        let limit = self.max_elements.max(stored.min(ceiling)).max(merged_elements(module, op));
        let largest = constants.iter().copied().map(elements).fold(count, usize::max);
        if largest > limit {
            return Err(format!(
                "it involves {largest} elements, and max-elements is {}",
                self.max_elements
            ));
        }

        let flops = module.flops(op, &|value| if value == result { ty } else { module.ty(value) });
        if flops.is_some_and(|flops| flops.as_constant().is_none_or(|flops| flops > MAX_FLOPS)) {
            return Err("it would take too long".into());
        }

        if count > self.max_elements && is_read_by_products(module, op) {
            return Err("a matrix product reads the weight as it is stored".into());
        }

        if count > self.max_elements && module.is::<graph::Dequantize>(op) {
            return Err("the weights would take more bytes".into());
        }
        if is_quantised_weight(module, op) {
            return Err("an integer product reads the bytes themselves".into());
        }

        let operands = constants.iter().map(|&constant| module.tensor(constant).map(Datum::Tensor));
        let results = operands
            .collect::<Result<Vec<_>>>()
            .and_then(|operands| module.evaluate(op, &operands));
        let [Datum::Tensor(tensor)] = &results.map_err(|error| error.message().to_owned())?[..]
        else {
            return Ok(None);
        };
        let name = module.value_name(result).map_or("folded".to_owned(), |name| name.to_string());
        Ok(Some(module.tensor_attribute(&name, tensor)))
    }
}

/// The size of the stored constant that the result of `op` is about to be merged with, if any. An
/// unmerged adapter's `W + A B` takes no more room than `W` did, though `A B` is much larger than
/// its operands.
fn merged_elements(module: &Module, mut op: Op) -> usize {
    for _ in 0..MAX_STEPS_TO_MERGE {
        let result = module.result(op);
        let Some(user) = module.single_use(result).filter(|it| is_foldable(module, it.op)) else {
            return 0;
        };
        for &other in module.operands(user.op).iter().filter(|&&other| other != result) {
            let Some(constant) = module.constant(other) else { return 0 };
            if module.is::<graph::Binary>(user.op)
                && module.single_use(other).is_some()
                && module.ty(other) == module.ty(module.result(user.op))
            {
                return stored_elements(constant);
            }
        }
        op = user.op;
    }
    0
}

/// Whether `op` transposes or widens a weight for matrix products alone. They can do either as
/// they read it, so the result would only take room.
fn is_read_by_products(module: &Module, op: Op) -> bool {
    let widens_halves = module.view::<graph::Cast>(op).is_some_and(|cast| {
        matches!(module.ty(cast.input).dtype(), Some(DType::F16 | DType::BF16))
            && cast.to.dtype() == Some(DType::F32)
    });
    let is_product = |user| module.is::<graph::MatMul>(user) || is_read_by_products(module, user);
    (widens_halves || module.is::<graph::Transpose>(op))
        && module.uses(module.result(op)).all(|used| is_product(used.op))
}

/// Whether `op` widens bytes that are only rearranged, less a zero point, and then multiplied.
fn is_quantised_weight(module: &Module, op: Op) -> bool {
    let Some(graph::Cast { input, .. }) = module.view(op) else { return false };
    let (from, to) = (module.ty(input).dtype(), module.ty(module.result(op)).dtype());
    if !matches!((from, to), (Some(DType::I8 | DType::U8), Some(DType::I32))) {
        return false;
    }
    let mut pending: Vec<_> = module.uses(module.result(op)).collect();
    while let Some(Use { op, index }) = pending.pop() {
        let is_product = module.is::<graph::MatMul>(op)
            || module.is::<graph::Conv>(op)
            || module.is::<graph::ConvTranspose>(op);
        let passes_on = module.is::<graph::Transpose>(op)
            || module.is::<graph::Reshape>(op)
            || module.view::<graph::Binary>(op).is_some_and(|it| it.kind == graph::BinaryKind::Sub);
        match index {
            0 if passes_on => pending.extend(module.uses(module.result(op))),
            0 | 1 if is_product => {}
            _ => return false,
        }
    }
    true
}

/// Whether `op` is of a kind that a constant could replace.
pub fn is_foldable(module: &Module, op: Op) -> bool {
    module.kind(op).traits() & (Traits::PURE | Traits::CONSTANT) == Traits::PURE
        && module.results(op).len() == 1
        && module.regions(op).is_empty()
        && !module.operands(op).is_empty()
}

/// The result of `op`, if it computes an integer or a float from constant ones.
pub fn fold_scalar(module: &Module, op: Op) -> Option<Attribute> {
    let constants: Vec<Attribute> = module
        .operands(op)
        .iter()
        .map(|&operand| module.constant(operand))
        .collect::<Option<_>>()?;
    let operands: Vec<Datum> = constants
        .into_iter()
        .map(|value| Some(Datum::Lanes(arith::Constant { value }.lanes()?.into())))
        .collect::<Option<_>>()?;
    match &module.evaluate(op, &operands).ok()?[..] {
        [Datum::Lanes(lanes)] => {
            Some(arith::Constant::from_lanes(module.ty(module.result(op)), lanes)?.value)
        }
        _ => None,
    }
}

/// The result of `op`, if it is a part of a shape computation that is the same for every input.
fn static_extents(module: &Module, op: Op) -> Option<Attribute> {
    let result = module.result(op);
    let (elements, ty) = (Inference::of(module, op).certain_ints(result)?, module.ty(result));
    let size = ty.dtype()?.size();
    let mut data = Vec::new();
    for element in elements {
        data.extend(&element.as_constant()?.to_le_bytes()[..size]);
    }
    Some(Attribute::new(AttributeKind::Dense { ty, data }))
}

fn is_splat(constant: Attribute) -> bool {
    matches!(constant.kind(), AttributeKind::Dense { ty, data } if ty.dtype().is_some_and(|dtype| dtype.size() == data.len()))
}

fn element_count(ty: Type) -> Option<usize> {
    ty.static_shape()?.into_iter().try_fold(1, usize::checked_mul)
}

fn elements(constant: Attribute) -> usize {
    constant.ty().and_then(element_count).unwrap_or(0)
}

/// A splat stands for its elements without taking their room.
fn stored_elements(constant: Attribute) -> usize {
    let is_stored =
        matches!(constant.kind(), AttributeKind::DenseResource { .. }) || !is_splat(constant);
    if is_stored { elements(constant) } else { 0 }
}
