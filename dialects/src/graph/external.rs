//! A kernel that the user has written in C.

use rt_ir::eval::{Flow, Frame};
use rt_ir::expr::Atom;
use rt_ir::infer::{Dim, Fault, Inference, Relation};
use rt_ir::interfaces::{Effect, MemoryEffects};
use rt_ir::{Definition, Expr, Module, Name, Op, Result, Type, TypeKind, Value, define_op};

use crate::fields::Flag;
use crate::func::ExternalKernel;

define_op! {
    /// Calls the C function `rt_kernel_NAME`, which is [your own kernel](../tuning.md#your-own-kernel).
    ///
    /// The symbols in its signature are its own. Each takes the size of the first axis that has it
    /// alone, so the op stays right when the model's inputs get other shapes.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<8x3xf32>) -> tensor<8xf32> {
    ///   %y = graph.external %x {name = "row_sums",
    ///     signature = (tensor<?x3xf32, #graph.dims<M, 3>>) -> tensor<?xf32, #graph.dims<M>>} : tensor<8xf32>
    ///   return %y : tensor<8xf32>
    /// }
    /// ```
    pub struct External = "graph.external" [SHAPE_POLYMORPHIC] {
        operands {
            /// The function's inputs, which it must not change.
            inputs: Vec<Value>,
        }
        attributes {
            /// Letters, digits and `_`.
            name: Name,
            /// The tensors that it takes and gives, as a function type.
            signature: Type,
            /// Whether it does more than compute its results. It then runs even if they are unused,
            /// and in the program's order.
            has_effects: Flag,
        }
        interfaces { MemoryEffects }
    }
}

impl External {
    /// A call that has no effects.
    pub fn new(name: Name, signature: Type, inputs: Vec<Value>) -> External {
        External { inputs, name, signature, has_effects: Flag(false) }
    }

    fn declared(&self, cx: &Inference) -> Result<(&'static [Type], &'static [Type])> {
        let is_ranked = |ty: &Type| ty.is_tensor() && ty.shape().is_some() && ty.dtype().is_some();
        match self.signature.kind() {
            TypeKind::Function { inputs, results }
                if inputs.len() == self.inputs.len()
                    && inputs.iter().chain(results).all(is_ranked) =>
            {
                Ok((inputs, results))
            }
            _ => Err(cx.error(
                "verify::op",
                "its `signature` must be a function of tensors with ranks, one for each operand",
            )),
        }
    }
}

/// The extent that each symbol of a signature stands for.
type Sizes = Vec<(Atom, Dim)>;

impl Definition for External {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let (inputs, results) = self.declared(cx)?;
        let (mut sizes, mut others) = (Sizes::new(), Vec::new());
        for (&input, &wanted) in self.inputs.iter().zip(inputs) {
            let shape = wanted.shape().unwrap_or_default();
            let dims = cx.dims(input).unwrap_or_else(|| vec![Dim::UNKNOWN; shape.len()]);
            if cx.ty(input).element() != wanted.element() || dims.len() != shape.len() {
                let message = format!("`{}` takes {wanted}, but gets {}", self.name, cx.ty(input));
                return Err(cx.error("type::mismatch", message));
            }
            for (&extent, dim) in shape.iter().zip(dims).filter(|(extent, _)| extent.is_known()) {
                match extent.as_atom() {
                    Some(symbol @ Atom::Symbol(_)) if sizes.iter().all(|it| it.0 != symbol) => {
                        sizes.push((symbol, dim));
                    }
                    _ => others.push((input, extent, dim)),
                }
            }
        }

        for (input, extent, dim) in others {
            let wanted = sized(cx, extent, &sizes)?;
            if !cx.require(dim.expr(), Relation::Equals, wanted.expr()) {
                let fault = Fault::new(
                    "shape::argument",
                    format!("needs an axis of {wanted}, but gets {dim}"),
                );
                cx.report(fault.at_operand(input, "this input").because([dim, wanted]));
            }
        }
        let mut types = Vec::new();
        for result in results {
            let dims = result.shape().unwrap_or_default().iter().map(|&it| sized(cx, it, &sizes));
            let dims = dims.collect::<Result<_>>()?;
            types.push(cx.tensor(Some(dims), result.element()));
        }
        Ok(types)
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        ExternalKernel::check_name(module, op, self.name)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        Err(ExternalKernel::cannot_interpret(frame, self.name))
    }
}

/// `extent` of a signature, in terms of the operands.
fn sized(cx: &mut Inference, extent: Expr, sizes: &Sizes) -> Result<Dim> {
    let size_of = |leaf| sizes.iter().find(|(symbol, _)| *symbol == leaf).map(|&(_, dim)| dim);
    let sources: Option<Vec<Dim>> = extent.leaves().into_iter().map(size_of).collect();
    let Some(sources) = sources.filter(|_| extent.is_known()) else {
        let message = format!("in its `signature`, no axis of an input gives {extent} a size");
        return Err(cx.error("verify::op", message));
    };
    let size = extent.substitute(&mut |atom| size_of(atom).map(Dim::expr));
    Ok(cx.derive(size, &sources, || format!("its signature has {extent} = {size}")))
}

impl MemoryEffects for External {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        if self.has_effects.0 { vec![Effect::Unknown] } else { Vec::new() }
    }
}
