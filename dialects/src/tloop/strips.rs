//! `tloop.strips`.

use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::{Definition, Module, Name, Op, Result, define_op};
use rt_runtime::{Blob, Tensor};

use super::indexing::invalid;
use super::reduce::yielded;
use super::{Nest, lanes};

define_op! {
    /// Runs a chain of nests once for each strip of a result, so that the tensors between them are
    /// small enough to stay in cache. Strips may run in any order, and at the same time.
    ///
    /// The body takes the result so far. Its last nest starts from that, and writes elements that
    /// no other strip does.
    ///
    /// ```mlir
    /// func.func @copy(%x: tensor<8xf32>) -> tensor<8xf32> {
    ///   %y = tloop.strips {count = 2, symbol = "strip"} ({
    ///   ^bb0(%so_far: tensor<8xf32>):
    ///     %next = tloop.nest (%i < 4) outs(%out = %so_far : tensor<8xf32>) {
    ///       %element = tloop.read %x[4*strip + %i] : f32
    ///       tloop.write %element, %out[4*strip + %i]
    ///     }
    ///     tloop.yield %next
    ///   }) : tensor<8xf32>
    ///   return %y : tensor<8xf32>
    /// }
    /// ```
    pub struct Strips = "tloop.strips" [REMOVABLE, SINGLE_BLOCK] {
        attributes {
            /// How many strips there are.
            count: i64,
            /// The symbol that holds the strip's number inside the body.
            symbol: Name,
        }
        regions {
            /// Nests, and then a `tloop.yield` of the last one's result.
            body,
        }
    }
}

impl Definition for Strips {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let &[next] = yielded(module, self.body) else {
            return Err(invalid(module, op, "its body must yield one tensor"));
        };
        let (block, ty) = (module.entry_block(self.body), module.ty(next));
        let last = module.defining_op(next).filter(|&last| module.results(last).len() == 1);
        let updates = |so_far| {
            module
                .single_use(so_far)
                .is_some_and(|it| Some(it.op) == last && module.operands(it.op) == [so_far])
        };
        let problem = if module.ops(block).filter(|&step| !module.is::<Nest>(step)).count() != 1 {
            "its body can hold only nests"
        } else if !matches!(*module.arguments(block), [so_far] if updates(so_far)) {
            "its body's argument must be used once, to start the tensor that is yielded"
        } else if ty.static_shape().is_none()
            || !module.results(op).map(|it| module.ty(it)).eq([ty])
        {
            "its result must have the type that is yielded, with fixed extents"
        } else if self.count < 1 {
            "it needs at least one strip"
        } else {
            return Ok(());
        };
        Err(invalid(module, op, problem))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let module = frame.module();
        let so_far = module.arguments(module.entry_block(self.body))[0];
        let (ty, shape) = (module.ty(so_far), module.ty(so_far).static_shape().unwrap_or_default());
        let dtype = ty.dtype().expect("a nest's output holds numbers");
        let mut bytes = Vec::new();
        let size = lanes::point_count(frame, &[&shape[..], &[dtype.size()]].concat())?;
        bytes.try_reserve_exact(size).map_err(|_| frame.error(format!("no memory for a {ty}")))?;
        bytes.resize(size, 0);
        let mut result =
            Datum::Tensor(Tensor::new(dtype, shape, Blob::new(bytes)).expect("it was sized"));
        for strip in 0..self.count {
            frame.bind_symbol(self.symbol, strip);
            frame.set(so_far, result);
            let next = frame.run_region(self.body)?[0];
            result = frame.get(next).clone();
        }
        frame.finish(result)
    }
}
