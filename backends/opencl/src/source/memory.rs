//! Loads and stores.

use std::collections::BTreeMap;

use rt_dialects::{arith, gpu, memref, vector};
use rt_ir::{Block, Op, Result, Value};
use rustc_hash::FxHashMap;

use super::code::{Code, Ty};
use super::kernel::Writer;

/// This many loads of neighbouring scalars become one load of a vector.
const RUN_LENGTH: i64 = 4;

/// Loads of consecutive elements.
pub struct Run {
    base: Value,
    /// The first element is this far from `origin`, or from the start of the buffer.
    displacement: i64,
    origin: Option<Value>,
    results: Vec<Value>,
}

impl Writer<'_> {
    /// Whether the kernel stores to `buffer`.
    pub fn is_written(&self, buffer: Value) -> bool {
        let mut users = self.module.uses(buffer).map(|user| self.module.op_name(user.op));
        users.any(|name| name.ends_with("store") || name == "vector.scatter")
    }

    /// Whether the kernel loads from `buffer`.
    pub fn is_read(&self, buffer: Value) -> bool {
        self.module.uses(buffer).any(|user| self.module.results(user.op).len() > 0)
    }

    /// The address space of `buffer`, as it stands in a pointer's type and in a helper's name.
    fn address_space(&self, buffer: Value) -> &'static str {
        if gpu::is_workgroup_memref(self.module.ty(buffer)) {
            "local"
        } else if self.module.producer::<memref::Alloca>(buffer).is_some() {
            "private"
        } else {
            "global"
        }
    }

    /// Writes `op` if it touches memory, and says whether it did.
    pub fn access(&mut self, op: Op) -> Result<bool> {
        let module = self.module;
        let loaded = if let Some(memref::Load { base, indices }) = module.view(op) {
            self.element(base, &self.get(indices[0]))
        } else if let Some(vector::Load { base, indices }) = module.view(op) {
            self.load(base, indices[0], self.ty(op, module.result(op))?)
        } else if let Some(vector::MaskedLoad { base, indices, mask, pass_thru }) = module.view(op)
        {
            let (otherwise, test) = (self.get(pass_thru), self.condition(mask));
            if test.ty.is_vector() {
                let places = self.consecutive(indices[0], otherwise.ty.width);
                self.gather(base, &places, &test, &otherwise)
            } else {
                test.select(&self.load(base, indices[0], otherwise.ty), &otherwise)
            }
        } else if let Some(vector::Gather { base, indices, offsets, mask, pass_thru }) =
            module.view(op)
        {
            self.gather(
                base,
                &self.places(indices[0], offsets),
                &self.get(mask),
                &self.get(pass_thru),
            )
        } else {
            return Ok(self.store_op(op));
        };
        // A load stays in its place, since a store may follow.
        let loaded = self.name(loaded);
        self.values.insert(module.result(op), loaded);
        Ok(true)
    }

    fn store_op(&mut self, op: Op) -> bool {
        let module = self.module;
        let statement = if let Some(memref::Store { value, base, indices }) = module.view(op) {
            format!("{} = {};", self.element(base, &self.get(indices[0])), self.get(value))
        } else if let Some(vector::Store { value, base, indices }) = module.view(op) {
            self.store(base, indices[0], &self.get(value))
        } else if let Some(vector::MaskedStore { base, indices, mask, value }) = module.view(op) {
            let (value, test) = (self.get(value), self.condition(mask));
            if test.ty.is_vector() {
                self.scatter(base, &self.consecutive(indices[0], value.ty.width), &test, &value)
            } else {
                format!("if ({test}) {}", self.store(base, indices[0], &value))
            }
        } else if let Some(vector::Scatter { base, indices, offsets, mask, value }) =
            module.view(op)
        {
            self.scatter(base, &self.places(indices[0], offsets), &self.get(mask), &self.get(value))
        } else {
            // A GPU hides the wait for memory by running other work-items.
            return module.is::<memref::Prefetch>(op);
        };
        self.line(statement);
        true
    }

    fn element(&self, base: Value, index: &Code) -> Code {
        let buffer = self.get(base);
        Code::atom(format!("{buffer}[{index}]"), buffer.ty)
    }

    fn load(&self, base: Value, index: Value, ty: Ty) -> Code {
        let first = self.element(base, &self.get(index));
        if ty.is_vector() {
            Code::atom(format!("vload{}(0, &{first})", ty.width), ty)
        } else {
            first
        }
    }

    fn store(&self, base: Value, index: Value, value: &Code) -> String {
        let first = self.element(base, &self.get(index));
        match value.ty.width {
            1 => format!("{first} = {value};"),
            width => format!("vstore{width}({value}, 0, &{first});"),
        }
    }

    /// Where each lane is, in a vector that starts at `index`.
    fn consecutive(&self, index: Value, width: usize) -> Code {
        self.get(index).splat(width).infix("+", &self.positions(width))
    }

    fn places(&self, index: Value, offsets: Value) -> Code {
        let (index, offsets) = (self.get(index), self.get(offsets));
        let offsets =
            offsets.reinterpret(offsets.ty.signed()).convert(offsets.ty.with(index.ty.scalar));
        if index.text == "0" { offsets } else { index.splat(offsets.ty.width).infix("+", &offsets) }
    }

    fn gather(&mut self, base: Value, places: &Code, mask: &Code, otherwise: &Code) -> Code {
        let ty = otherwise.ty;
        let space = self.address_space(base);
        let name = format!("gather_{space}_{ty}_{}", places.ty);
        self.helpers.define(&name, || {
            let assign = |at, wanted, value| format!("if ({wanted}) {value} = from[{at}];\n");
            let (signature, body) = lane_by_lane([places.ty, mask.ty, ty], assign);
            let signature =
                format!("{ty} {name}(__{space} const {} *from, {signature})", ty.element());
            (signature, body + "return value;")
        });
        Code::call(&name, &[&self.get(base), places, mask, otherwise], ty)
    }

    fn scatter(&mut self, base: Value, places: &Code, mask: &Code, value: &Code) -> String {
        let ty = value.ty;
        let space = self.address_space(base);
        let name = format!("scatter_{space}_{ty}_{}", places.ty);
        self.helpers.define(&name, || {
            let assign = |at, wanted, value| format!("if ({wanted}) to[{at}] = {value};\n");
            let (signature, body) = lane_by_lane([places.ty, mask.ty, ty], assign);
            (format!("void {name}(__{space} {} *to, {signature})", ty.element()), body)
        });
        format!("{};", Code::call(&name, &[&self.get(base), places, mask, value], ty))
    }

    /// The runs among the loads of `block`: each under the first of its loads to be reached, and
    /// `None` under the others. Only buffers that the kernel does not change are looked at.
    pub fn load_runs(&self, block: Block) -> FxHashMap<Op, Option<Run>> {
        let module = self.module;
        let mut neighbours = BTreeMap::<_, BTreeMap<i64, (usize, Op)>>::new();
        for (step, op) in module.ops(block).enumerate() {
            let Some(memref::Load { base, indices }) = module.view(op) else { continue };
            let (&[index], false) = (&indices[..], self.is_written(base)) else { continue };
            let constant = |value| arith::Constant::integer_of(module, value);
            let sum = module.producer::<arith::AddI>(index);
            let (origin, displacement) = (constant(index).map(|number| (None, number)))
                .or_else(|| sum.and_then(|sum| Some((Some(sum.lhs), constant(sum.rhs)?))))
                .unwrap_or((Some(index), 0));
            neighbours.entry((base, origin)).or_default().insert(displacement, (step, op));
        }

        let mut runs = FxHashMap::default();
        for ((base, origin), mut loads) in neighbours {
            while let Some((displacement, first)) = loads.pop_first() {
                let next = (1..RUN_LENGTH)
                    .map_while(|lane| loads.remove(&displacement.checked_add(lane)?));
                let members: Vec<_> = [first].into_iter().chain(next).collect();
                if members.len() as i64 == RUN_LENGTH {
                    let results = members.iter().map(|&(_, op)| module.result(op)).collect();
                    let (_, earliest) =
                        members.iter().min_by_key(|(step, _)| step).expect("it has some");
                    runs.extend(members.iter().map(|&(_, op)| (op, None)));
                    runs.insert(*earliest, Some(Run { base, displacement, origin, results }));
                }
            }
        }
        runs
    }

    pub fn load_run(&mut self, run: &Run) {
        let displacement = Code::constant(run.displacement as u64, self.index_type());
        let index = match run.origin.map(|origin| self.get(origin)) {
            Some(origin) if run.displacement == 0 => origin,
            Some(origin) => origin.infix("+", &displacement),
            None => displacement,
        };
        let first = self.element(run.base, &index);
        let ty = Ty { width: run.results.len(), ..first.ty };
        let loaded = self.name(Code::atom(format!("vload{}(0, &{first})", ty.width), ty));
        self.values
            .extend(run.results.iter().zip(0..).map(|(&result, lane)| (result, loaded.lane(lane))));
    }
}

/// The parameters `at`, `mask` and `value` with these `types`, and a statement for each lane.
fn lane_by_lane(
    types: [Ty; 3],
    statement: impl Fn(Code, Code, Code) -> String,
) -> (String, String) {
    let [at, mask, value] = [("at", types[0]), ("mask", types[1]), ("value", types[2])]
        .map(|(name, ty)| Code::atom(name, ty));
    let body =
        (0..value.ty.width).map(|lane| statement(at.lane(lane), mask.lane(lane), value.lane(lane)));
    (format!("{} at, {} mask, {} value", at.ty, mask.ty, value.ty), body.collect())
}
