//! `--narrow-factors`.

use rt_dialects::arith::{ExtF, ExtSI, MulF, MulI};
use rt_dialects::tloop::{self, Constant, Read};
use rt_ir::{AttributeKind, Builder, Module, Op, Result, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::{Blob, DType, Tensor};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::nests::{Access, Loop, NestView, nests_in};

pub const PASS: PassInfo = PassInfo {
    name: "narrow-factors",
    doc: "Stores the constants that a nest multiplies by in half their width, where that is exact.\n\n\
          Vector units multiply two 32-bit numbers into 64 bits, and few can multiply 64-bit ones. \
          Fixed-point requantisation is such a product. A matrix product that may have few rows \
          waits for memory, and the `f32` weights of a model that was trained in `bf16` fit in that.",
    options: &[],
    create: |_| Ok(Box::new(NarrowFactors)),
};

/// Fewer weights are not worth widening as they are read.
const MIN_WEIGHTS: usize = 1 << 13;
/// With more rows, a product waits for its arithmetic and not for its weights.
const MAX_ROWS: f64 = 16.0;

/// Freeing the originals takes a walk of the module, so it waits for this many narrow bytes.
const BYTES_BETWEEN_SWEEPS: usize = 32 << 20;

struct NarrowFactors;

impl Pass for NarrowFactors {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let (mut candidates, mut seen) = (Vec::new(), FxHashSet::default());
        for view in
            nests_in(module, root).into_iter().filter_map(|op| NestView::of_unordered(module, op))
        {
            let reads = view.reads.iter().filter(|read| would_gain(module, &view, read));
            candidates.extend(reads.map(|read| read.tensor).filter(|&it| seen.insert(it)));
        }
        let (mut twins, mut unswept) = (constants_by_address(module, root), 0);
        for tensor in candidates {
            let Some(Constant { value }) =
                module.producer(tensor).filter(|_| module.is_used(tensor))
            else {
                continue;
            };
            // A dump may have left its weights out, and can still be scheduled.
            let Ok(wide) = module.tensor(value) else { continue };
            if let Some(narrow) = narrowed(&wide) {
                let same = twins.remove(&address(&wide)).filter(|all| all.contains(&tensor));
                for twin in same.unwrap_or_else(|| vec![tensor]) {
                    let shape = module.ty(twin).static_shape().expect("a constant has a shape");
                    let reshaped = Tensor::new(narrow.dtype(), shape, narrow.data().clone());
                    replace(module, twin, &reshaped.expect("it has as many elements"));
                }
                unswept += narrow.data().len();
            }
            if unswept > BYTES_BETWEEN_SWEEPS {
                module.drop_unused_weights();
                unswept = 0;
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}

/// Where the elements of a constant lie, which its reshapes share.
type Address = (usize, usize, DType);

fn address(tensor: &Tensor) -> Address {
    (tensor.data().as_ptr().addr(), tensor.data().len(), tensor.dtype())
}

/// The constants in `root` that are weights of `f32`. Tied embeddings are two with one address.
fn constants_by_address(module: &Module, root: Op) -> FxHashMap<Address, Vec<Value>> {
    let mut found: FxHashMap<Address, Vec<Value>> = FxHashMap::default();
    for op in module.walk(root) {
        if let Some(Constant { value }) = module.view(op)
            && matches!(value.kind(), AttributeKind::DenseResource { .. })
            && module.ty(module.result(op)).dtype() == Some(DType::F32)
            && let Ok(tensor) = module.tensor(value)
        {
            found.entry(address(&tensor)).or_default().push(module.result(op));
        }
    }
    found
}

fn would_gain(module: &Module, view: &NestView, read: &Access) -> bool {
    let mut users = module.uses(module.result(read.op)).map(|user| user.op);
    match module.ty(read.tensor).dtype() {
        Some(DType::I64) => users.any(|user| module.is::<MulI>(user)),
        Some(DType::F32) => {
            let is_fixed_row =
                |each: &&Loop| !read.depends_on(each) && each.extent.as_constant().is_some();
            let rows: Vec<Loop> = view.loops.iter().filter(is_fixed_row).copied().collect();
            users.any(|user| module.is::<MulF>(user))
                && !read.inner_loops.is_empty()
                && view.bounds.is_empty()
                && Loop::points(&rows) <= MAX_ROWS
        }
        _ => false,
    }
}

/// The elements of `wide` in half its width, if all fit.
fn narrowed(wide: &Tensor) -> Option<Tensor> {
    if wide.dtype() == DType::I64 {
        let narrow: Option<Vec<i32>> =
            wide.elements::<i64>().iter().map(|&number| number.try_into().ok()).collect();
        return Some(Tensor::from_elements(wide.shape(), &narrow?));
    }
    let (floats, _) = wide.data().as_chunks::<4>();
    let fits =
        |run: &[[u8; 4]]| run.iter().fold(0, |low, &it| low | u32::from_le_bytes(it) as u16) == 0;
    if floats.len() < MIN_WEIGHTS || !floats.chunks(1024).all(fits) {
        return None;
    }
    let data = Blob::filled(2 * floats.len(), |bytes| {
        for (half, &float) in bytes.as_chunks_mut().0.iter_mut().zip(floats) {
            *half = ((u32::from_le_bytes(float) >> 16) as u16).to_le_bytes();
        }
    });
    Tensor::new(DType::BF16, wide.shape().to_vec(), data)
}

/// Makes every read of the constant `wide` widen an element of `narrow`.
fn replace(module: &mut Module, wide: Value, narrow: &Tensor) {
    let value = module.tensor_attribute("narrow", narrow);
    let original = module.defining_op(wide).expect("it is a constant");
    let tensor = Builder::before(module, original).value(Constant { value });
    module.set_value_name(tensor, module.value_name(wide));
    let [from, to] = [tensor, wide].map(|it| tloop::scalar_type(module.ty(it)));
    for op in module.uses(wide).map(|user| user.op).collect::<Vec<_>>() {
        let Some(read) = module.view::<Read>(op) else { continue };
        let mut builder = Builder::before(module, op);
        let element = builder.value_typed(Read { tensor, ..read }, from);
        let element = if to.is_float() {
            builder.value_typed(ExtF::new(element), to)
        } else {
            builder.value_typed(ExtSI::new(element), to)
        };
        module.replace(op, &[element]);
    }
    if !module.is_used(wide) {
        module.erase(original);
    }
}
