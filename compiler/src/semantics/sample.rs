//! The inputs that a program is checked on.

use rt_dialects::func;
use rt_ir::{Advice, Diagnostic, Fix, Module, Result, Type, TypeKind};
use rt_runtime::state::States;
use rt_runtime::{Blob, Extent, Port, Tensor};

use super::trace::Trace;
use crate::inputs::{self, fill_randomly};

/// The sizes to try for the axes that a model leaves open. 1 would hide faults of broadcasting, so
/// it comes late; the larger ones are for networks that shrink their images.
const OPEN_SIZES: [usize; 5] = [3, 1, 32, 64, 224];

/// An input of more elements than this is not worth the wait, unless the model insists on it.
const MAX_OPEN_ELEMENTS: usize = 1 << 22;

/// One float in this many is as much larger, so that clamps and saturations are reached.
const OUTLIER: u32 = 16;

/// The inputs that a program is run on.
#[derive(Clone, Default)]
pub struct Sample {
    /// The inputs by name. If there are none, they are made up.
    pub given: Vec<(String, Tensor)>,
    /// The seed of those that are made up.
    pub seed: u64,
}

/// How to make up inputs.
#[derive(Clone, Copy)]
struct Recipe {
    open_size: usize,
    /// Whether floats have either sign and any size, or else lie between 0 and 1.
    is_varied: bool,
}

impl Sample {
    /// Inputs for `module`, and its run on them. Seeded ones are the first that give finite outputs.
    pub fn run(&self, module: &Module) -> Result<(Vec<Tensor>, Trace)> {
        self.run_with(module, &[], &|inputs| Trace::record(module, inputs, None))
    }

    /// Like [`Sample::run`], by way of `trace`. A made-up input takes the sizes of its namesake in
    /// `narrower`, if those are fixed.
    pub(super) fn run_with(
        &self,
        module: &Module,
        narrower: &[Port],
        trace: &dyn Fn(&[Tensor]) -> Result<Trace>,
    ) -> Result<(Vec<Tensor>, Trace)> {
        let signature = func::signature(module)?;
        let run = |inputs: Vec<Tensor>| trace(&inputs).map(|it| (inputs, it));
        if !self.given.is_empty() {
            // A model with states is checked on the first step of a session.
            let own = inputs::in_order(&signature.without_states(), &self.given)?;
            let mut arguments = Vec::new();
            let lent = States::new(&signature).lend(&signature, &own, true, &mut arguments);
            lent.expect("new states agree with each other");
            return run(arguments);
        }
        let ports: Vec<_> = signature.inputs.iter().map(|port| narrowed(port, narrower)).collect();
        let types = func::main(module)?.1.inputs();
        let attempt = |open_size, is_varied| {
            let each = ports.iter().zip(types);
            let recipe = Recipe { open_size, is_varied };
            run(each.map(|(port, &ty)| self.input(port, ty, recipe)).collect::<Result<_>>()?)
        };
        let is_open = types.iter().any(|ty| ty.static_shape().is_none());
        let mut first_error = None;
        for &size in &OPEN_SIZES[..if is_open { OPEN_SIZES.len() } else { 1 }] {
            let varied = attempt(size, true);
            let is_finite = |run: &Trace| {
                run.outputs.iter().flat_map(Tensor::numbers).all(|it| it.value().is_finite())
            };
            match varied {
                Ok((_, ref trace)) if is_finite(trace) => return varied,
                _ => match attempt(size, false).or_else(|error| varied.map_err(|_| error)) {
                    Ok(found) => return Ok(found),
                    Err(error) => _ = first_error.get_or_insert(error),
                },
            }
        }
        Err(first_error.expect("there is at least one size"))
    }

    /// What a diagnostic says of these inputs.
    pub(super) fn describe(&self) -> Advice {
        let inputs = if self.given.is_empty() {
            format!("the inputs were random, with seed {}; ", self.seed)
        } else {
            "the inputs were the given ones; ".to_owned()
        };
        Advice::new(inputs, Fix::SetTolerance, " set the tolerance")
    }

    /// An input's data follows from its name, so it stays the same as others come and go.
    fn input(&self, port: &Port, ty: Type, recipe: Recipe) -> Result<Tensor> {
        let refuse = |why: &str| {
            Diagnostic::error("run::failed", format!("the input `{}` {why}", port.name))
        };
        let shape = shape(port, ty, recipe.open_size).ok_or_else(|| refuse("has no known rank"))?;
        let count = shape.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent));
        let mix = |seed: u64, byte| fastrand::Rng::with_seed(seed ^ u64::from(byte)).u64(..);
        let mut generator = fastrand::Rng::with_seed(port.name.bytes().fold(self.seed, mix));
        let contents = |bytes: &mut [u8]| match *Type::from(port.dtype).kind() {
            TypeKind::Float(kind) if recipe.is_varied => {
                for element in bytes.chunks_exact_mut(port.dtype.size()) {
                    let reach = if generator.u32(..OUTLIER) == 0 { OUTLIER.into() } else { 1.0 };
                    let bits = kind.encode((2.0 * generator.f64() - 1.0) * reach);
                    element.copy_from_slice(&bits.to_le_bytes()[..element.len()]);
                }
            }
            _ => fill_randomly(&mut generator, port.dtype, bytes),
        };
        let is_sensible = count <= MAX_OPEN_ELEMENTS || ty.static_shape().is_some();
        let size = count.checked_mul(port.dtype.size()).filter(|_| is_sensible);
        let data = size.and_then(|size| Blob::try_filled(size, contents));
        data.and_then(|data| Tensor::new(port.dtype, shape, data))
            .ok_or_else(|| refuse("is too large"))
    }
}

fn narrowed<'a>(port: &'a Port, narrower: &'a [Port]) -> &'a Port {
    let fits = |other: &&Port| {
        let size =
            |extent: &Extent| if let Extent::Fixed(size) = extent { Some(*size) } else { None };
        let sizes =
            other.shape.as_ref().and_then(|it| it.iter().map(size).collect::<Option<Vec<_>>>());
        (&other.name, other.dtype) == (&port.name, port.dtype)
            && sizes.is_some_and(|it| port.allows(&it))
    };
    narrower.iter().find(fits).unwrap_or(port)
}

/// The shape of `port` when each symbol is `size`. The first of many open axes is likely a batch,
/// which only costs time, so it stays small.
fn shape(port: &Port, ty: Type, size: usize) -> Option<Vec<usize>> {
    let extents = port.shape.as_ref()?.iter().zip(ty.shape()?).enumerate();
    let open = port.shape.iter().flatten().filter(|it| !matches!(it, Extent::Fixed(_))).count();
    let each = extents.map(|(axis, (extent, expr))| match *extent {
        Extent::Fixed(fixed) => fixed,
        _ if axis == 0 && open > 2 && size > OPEN_SIZES[0] => 1,
        _ => expr.evaluate(&mut |_| Some(size as i64)).map_or(size, |it| it.max(0) as usize),
    });
    Some(each.collect())
}
