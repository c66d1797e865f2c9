//! `tloop.strips`.

use rt_ir::definition::AttributeField;
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::{Attribute, Definition, Expr, Module, Name, Op, Result, Value, define_op};
use rt_runtime::{Blob, Tensor};

use super::indexing::{invalid, verify_stored};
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
        operands {
            /// What the result holds where no strip writes.
            init: Option<Value>,
        }
        attributes {
            /// How many strips there are: a number, or as in `#graph.dims<N floordiv 8>`.
            count: Count,
            /// The symbol that holds the strip's number inside the body.
            symbol: Name,
        }
        regions {
            /// Nests, and then a `tloop.yield` of the last one's result.
            body,
        }
    }
}

/// A number of strips, which may depend on symbols.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count(pub Expr);

impl AttributeField for Count {
    fn expected() -> String {
        "an integer, or one expression as in #graph.dims<N>".to_owned()
    }

    fn from_attribute(attribute: Attribute) -> Option<Count> {
        let symbolic = || <[Expr; 1]>::try_from(Vec::<Expr>::from_attribute(attribute)?).ok();
        attribute.as_integer().map(Expr::from).or_else(|| Some(symbolic()?[0])).map(Count)
    }

    fn to_attribute(&self) -> Option<Attribute> {
        self.0.as_constant().map_or_else(|| vec![self.0].to_attribute(), |it| it.to_attribute())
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
        } else if !module.results(op).map(|it| module.ty(it)).eq([ty])
            || self.init.is_some_and(|init| module.ty(init) != ty)
        {
            "its result and any initial tensor must have the type that is yielded"
        } else if self.count.0.as_constant().is_some_and(|count| count < 1) {
            "it needs at least one strip"
        } else {
            return verify_stored(module, op, &[], &[self.count.0]);
        };
        Err(invalid(module, op, problem))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let module = frame.module();
        let so_far = module.arguments(module.entry_block(self.body))[0];
        let ty = module.ty(so_far);
        let shape = lanes::extents(frame, ty.shape().unwrap_or_default())?;
        let dtype = ty.dtype().expect("a nest's output holds numbers");
        let size = lanes::point_count(frame, &[&shape[..], &[dtype.size()]].concat())?;
        let zeros = Blob::try_filled(size, |_| ());
        let zeros = zeros.ok_or_else(|| frame.error(format!("no memory for a {ty}")))?;
        let mut result = Datum::Tensor(Tensor::new(dtype, shape, zeros).expect("it was sized"));
        if let Some(init) = self.init {
            result = frame.get(init).clone();
        }
        for strip in 0..lanes::size(frame, self.count.0)? {
            frame.bind_symbol(self.symbol, strip);
            frame.set(so_far, result);
            let next = frame.run_region(self.body)?[0];
            result = frame.get(next).clone();
        }
        frame.finish(result)
    }
}
