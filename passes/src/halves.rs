//! `--compute-in-f32`: 16-bit floats stay in f32 from one op to the next.
//!
//! An f16 overflows at 65,504, so a sum of squares that is rounded after each op is often infinite
//! though the model's result is not. Each op that computes therefore takes and gives f32, and a
//! value is rounded only where something needs its 16 bits.
//!
//! ```text
//! %square = mul %x, %x : f16                %wide = cast %x : f32
//! %y = sqrt %square : f16           =>      %square = mul %wide, %wide : f32
//! return %y                                 %root = sqrt %square : f32
//!                                           %y = cast %root : f16
//! ```
//!
//! Every op is visited once, in order. A widened result is followed at once by an implicit cast
//! back, so the IR stays valid, and each later op that is widened reads past that cast.

use rt_dialects::graph::known;
use rt_dialects::graph::{self, Cast};
use rt_ir::{Attribute, AttributeKind, Builder, Module, Op, Place, Result, Type, Value, ValueDef};
use rt_runtime::DType;
use rustc_hash::FxHashMap;

use crate::{Pass, PassContext, PassInfo};

/// `--compute-in-f32`.
pub const COMPUTE_IN_F32: PassInfo = PassInfo {
    name: "compute-in-f32",
    doc: "Keeps `f16` and `bf16` values in `f32` from one graph op to the next.\n\n\
          A value is rounded by a `graph.cast` that is not `rt.implicit`, and where it leaves its \
          function, branch or loop. Inputs and weights keep their type while ops only move them.",
    options: &[],
    create: |_| Ok(Box::new(ComputeInF32)),
};

struct ComputeInF32;

impl Pass for ComputeInF32 {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        compute_in_f32(module, root);
        Ok(())
    }
}

/// Runs [`COMPUTE_IN_F32`] on the ops inside `root`.
pub fn compute_in_f32(module: &mut Module, root: Op) {
    let mut widening = Widening { module, widened: FxHashMap::default() };
    for op in widening.module.walk(root) {
        widening.visit(op);
    }
    // The implicit casts that are left feed something which needs its 16 bits.
    for op in module.walk(root).into_iter().rev() {
        if module.is_erased(op) || !is_implicit_cast(module, op) {
            continue;
        }
        if module.is_used(module.result(op)) {
            module.set_attributes(op, module.attributes(op).without(Cast::IMPLICIT));
        } else {
            module.erase_with_dead_producers(op);
        }
    }
}

struct Widening<'m> {
    module: &'m mut Module,
    /// The f32 copy of each 16-bit value that has needed one.
    widened: FxHashMap<Value, Value>,
}

impl Widening<'_> {
    fn visit(&mut self, op: Op) {
        let module = &*self.module;
        let operands = module.operands(op).to_vec();
        if !operands.iter().any(|&operand| is_half(module.ty(operand))) || !can_widen(module, op) {
            return;
        }
        let is_rounded = |&operand: &Value| unrounded(module, operand).is_none();
        if keeps_elements(module, op) && operands.iter().all(is_rounded) {
            return;
        }
        for (position, operand) in operands.into_iter().enumerate() {
            if is_half(self.module.ty(operand)) {
                let wide = self.widen(operand);
                self.module.set_operand(op, position, wide);
            }
        }
        // A cast names the type of its result.
        if !self.module.is::<Cast>(op) {
            self.widen_results(op);
        }
    }

    /// `value` in f32, without any rounding that it has not had to undergo.
    fn widen(&mut self, value: Value) -> Value {
        if let Some(&wide) = self.widened.get(&value) {
            return wide;
        }
        let module = &mut *self.module;
        let input = unrounded(module, value).unwrap_or(value);
        if module.ty(input).dtype() == Some(DType::F32) {
            return input;
        }
        // Right after its operand, the cast serves every user.
        let place = match module.def(value) {
            ValueDef::Result(op, _) => module.place_after(op),
            ValueDef::Argument(block, _) => {
                module.ops(block).next().map_or(Place::End(block), Place::Before)
            }
        };
        let ty = with_element(module.ty(value), DType::F32.into());
        let location = module.value_location(value);
        let cast = Cast { input, to: ty.element() };
        let wide = Builder { module, place, location }.value_typed(cast, ty);
        self.widened.insert(value, wide);
        wide
    }

    fn widen_results(&mut self, op: Op) {
        let module = &mut *self.module;
        for result in module.results(op) {
            let ty = module.ty(result);
            if !is_half(ty) {
                continue;
            }
            let users: Vec<_> = module.uses(result).collect();
            module.set_type(result, with_element(ty, DType::F32.into()));
            let (place, location) = (module.place_after(op), module.location(op));
            let cast = Cast { input: result, to: ty.element() };
            let cast = Builder { module, place, location }.build_typed(cast, &[ty]);
            module.set_attribute(cast, Cast::IMPLICIT, Attribute::new(AttributeKind::Unit));
            for user in users {
                module.set_operand(user.op, user.index, module.result(cast));
            }
        }
    }
}

/// What `value` was before an implicit cast, if one made it.
fn unrounded(module: &Module, value: Value) -> Option<Value> {
    let op = module.defining_op(value)?;
    if is_implicit_cast(module, op) { Some(module.operands(op)[0]) } else { None }
}

fn is_implicit_cast(module: &Module, op: Op) -> bool {
    module.is::<Cast>(op) && module.attribute(op, Cast::IMPLICIT).is_some()
}

/// Whether `op` means the same on f32 operands.
fn can_widen(module: &Module, op: Op) -> bool {
    let is_graph_op = graph::DIALECT.ops.iter().any(|info| info.name == module.op_name(op));
    // Mixed floats are a fault, which widening would hide.
    let dtypes = module.operands(op).iter().filter_map(|&operand| module.ty(operand).dtype());
    let mut floats = dtypes.filter(|dtype| dtype.is_float());
    let first = floats.next();
    is_graph_op
        && floats.all(|dtype| Some(dtype) == first)
        && module.regions(op).is_empty()
        && !module.is::<graph::Yield>(op)
        && !module.is::<graph::Bitcast>(op)
        && !module.is::<graph::Dequantize>(op)
        && !module.is::<graph::QuantizedMatMul>(op)
}

/// Whether `op` only moves or converts its operands' elements, and so loses nothing on 16 bits.
fn keeps_elements(module: &Module, op: Op) -> bool {
    known::reshaped(module, op).is_some()
        || module.is::<Cast>(op)
        || module.is::<graph::Broadcast>(op)
        || module.is::<graph::Concat>(op)
        || module.is::<graph::Gather>(op)
        || module.is::<graph::Pad>(op)
        || module.is::<graph::Select>(op)
        || module.is::<graph::Shape>(op)
        || module.is::<graph::Slice>(op)
        || module.is::<graph::Tile>(op)
        || module.is::<graph::Transpose>(op)
        || module.is::<graph::UpdateSlice>(op)
}

fn is_half(ty: Type) -> bool {
    ty.is_tensor() && matches!(ty.dtype(), Some(DType::F16 | DType::BF16))
}

fn with_element(tensor: Type, element: Type) -> Type {
    match tensor.shape() {
        Some(shape) => Type::tensor(shape, element),
        None => Type::unranked_tensor(element),
    }
}
