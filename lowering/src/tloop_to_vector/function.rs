//! A function on tensors as one on buffers: it allocates, checks, and calls a kernel for each nest.

mod control;
mod external;
mod strips;

use rt_dialects::func::Call;
use rt_dialects::func::{Func, Return};
use rt_dialects::tloop::{self, Bind, Check, Constant};
use rt_dialects::{arith, cf, memref};
use rt_ir::Attribute;
use rt_ir::Template;
use rt_ir::expr::Atom;
use rt_ir::{Block, Builder, Expr, Module, Name, Op, Result, Traits, Type, Value};
use rustc_hash::FxHashMap;

use super::arena::{self, Request};
use super::code::{Code, flat_memref};
use super::interface::{over_memrefs, ranked_memref};
use super::outline::Outliner;
use super::storage::{Buffer, Storage, element_count};
use crate::Gpu;
use crate::nests::NestView;

/// Replaces the function `op`, which is legal.
pub fn lower(module: &mut Module, op: Op, outliner: &mut Outliner) -> Result<()> {
    let function = module.view::<Func>(op).expect("it is a function");
    let entry = module.entry_block(function.body);
    let (body, block) = module.create_body(&[]);
    let (location, tensors) = (module.location(op), module.arguments(entry).to_vec());
    let code = Code::new(module, block, location);
    let mut lowering =
        Lowering { code, op, outliner, memory: Memory::default(), buffers: FxHashMap::default() };
    lowering.add_arguments(block, &tensors);
    let values = lowering.lower_block(entry, &[], &[])?;
    lowering.code.here().build_typed(Return { values }, &[]);
    lowering.code.finish()?;

    Builder::before(module, op).build_typed(over_memrefs(&function, body), &[]);
    module.erase(op);
    Ok(())
}

/// The arena's size, and the offset of each buffer that lives in it.
fn place_in_arena(storage: &Storage) -> Option<(i64, FxHashMap<usize, i64>)> {
    let request = |(number, buffer): (usize, &Buffer)| {
        let bytes = element_count(buffer.ty) * buffer.ty.dtype()?.size() as i64;
        let bytes = bytes
            .as_constant()
            .filter(|&bytes| bytes > 0 && !buffer.is_returned && !buffer.is_adopted)?;
        Some((number, Request { bytes, live: buffer.live.clone() }))
    };
    let (numbers, requests): (Vec<_>, Vec<_>) =
        storage.buffers.iter().enumerate().filter_map(request).unzip();
    let arena = arena::plan(&requests)?;
    Some((arena.bytes, numbers.into_iter().zip(arena.offsets).collect()))
}

struct Lowering<'m, 'o> {
    code: Code<'m>,
    /// The function being replaced.
    op: Op,
    outliner: &'o mut Outliner,
    memory: Memory,
    /// The flat memref behind each tensor.
    buffers: FxHashMap<Value, Value>,
}

/// The buffers of the block that is being lowered.
#[derive(Default)]
struct Memory {
    storage: Storage,
    offsets: FxHashMap<usize, i64>,
    arena: Option<Value>,
    /// For each buffer of `storage` that exists: its flat memref, and its own allocation if any.
    owned: FxHashMap<usize, (Value, Option<Value>)>,
}

impl Lowering<'_, '_> {
    /// Emits the ops of `block`, and gives an allocation for each operand of its terminator.
    /// It is to own the tensors `given`, whose allocations are `adopted`.
    fn lower_block(
        &mut self,
        block: Block,
        given: &[Value],
        adopted: &[Value],
    ) -> Result<Vec<Value>> {
        let module = &*self.code.module;
        let steps: Vec<_> = module.ops(block).collect();
        let storage = Storage::plan(module, block, &steps, given);
        // A device limits the size of one allocation, so there each buffer is its own.
        let placed =
            Gpu::of(module).map_or_else(|| place_in_arena(&storage), |_| Some(<_>::default()));
        let (arena_bytes, offsets) = placed
            .ok_or_else(|| crate::unsupported(module, self.op, "it needs too much memory"))?;
        let mut endings = vec![Vec::new(); steps.len()];
        for (number, buffer) in storage.buffers.iter().enumerate() {
            endings[*buffer.live.end()].push(number);
        }

        let arena = Type::tensor([arena_bytes.into()], Type::int(8));
        let arena = if arena_bytes > 0 { Some(self.allocate(arena)) } else { None };
        let inner = Memory { storage, offsets, arena, owned: FxHashMap::default() };
        let outer = std::mem::replace(&mut self.memory, inner);
        self.adopt(given, adopted);
        let mut results = Vec::new();
        for (&op, ending) in steps.iter().zip(&endings) {
            self.code.location = self.code.module.location(op);
            if self.code.module.has_traits(op, Traits::TERMINATOR) {
                results = self.give_away(op)
            } else {
                self.lower_step(op)?
            }
            ending.iter().for_each(|&number| self.free(number));
        }
        if let Some(memref) = std::mem::replace(&mut self.memory, outer).arena {
            self.code.here().build_typed(memref::Dealloc { memref }, &[]);
        }
        Ok(results)
    }

    fn add_arguments(&mut self, block: Block, tensors: &[Value]) {
        let arguments: Vec<_> = tensors.iter().map(|&it| self.add_argument(block, it)).collect();
        for (extent, size) in self.bind_sizes(tensors, &arguments) {
            let message =
                Template::default().text(&format!("an axis of an input must be {extent} = "));
            let message = message.value(extent).text(", but is ").value(size);
            self.assert(&[extent - size, size - extent], &saying(&message));
        }
        for (&tensor, &argument) in tensors.iter().zip(&arguments) {
            let flat = self.flatten(argument, self.code.module.ty(tensor));
            self.buffers.insert(tensor, flat);
        }
    }

    fn add_argument(&mut self, block: Block, tensor: Value) -> Value {
        let module = &mut *self.code.module;
        let argument = module.add_argument(
            block,
            ranked_memref(module.ty(tensor)),
            module.value_location(tensor),
        );
        module.set_value_name(argument, module.value_name(tensor));
        argument
    }

    /// Takes each symbol's size from the first axis that has it. Gives the other symbolic
    /// extents, each with its size.
    fn bind_sizes(&mut self, tensors: &[Value], arguments: &[Value]) -> Vec<(Expr, Expr)> {
        let mut others = Vec::new();
        for (&tensor, &source) in tensors.iter().zip(arguments) {
            let shape = self.code.module.ty(tensor).shape().unwrap_or_default();
            // Strips get their result flat, and the sizes of its symbols beside it.
            if self.code.module.ty(source) != ranked_memref(self.code.module.ty(tensor)) {
                continue;
            }
            for (axis, &extent) in
                (0..).zip(shape).filter(|(_, extent)| extent.as_constant().is_none())
            {
                let axis = self.code.index(Expr::from(axis));
                let size =
                    self.code.here().value_typed(memref::Dim { source, axis }, Type::index());
                match extent.as_atom() {
                    Some(Atom::Symbol(name)) if !self.code.symbols.contains_key(&name) => {
                        self.bind(name, size)
                    }
                    _ => others.push((extent, tloop::variable(size))),
                }
            }
        }
        others
    }

    fn lower_step(&mut self, op: Op) -> Result<()> {
        let module = &*self.code.module;
        if let Some(view) = NestView::of(module, op) {
            self.lower_nest(&view)?;
        } else if let Some(Constant { value }) = module.view(op) {
            let (tensor, hint) = (module.result(op), module.value_name(module.result(op)));
            let buffer = self.outliner.weight(&mut self.code, self.op, value, hint);
            self.buffers.insert(tensor, buffer);
        } else if let Some(Bind { size, symbol }) = module.view(op) {
            let size = self.load_scalar(size);
            let size = self.code.here().value_typed(arith::IndexCast::new(size), Type::index());
            let message = Template::default().text("the model computes the negative size ");
            self.assert(&[tloop::variable(size)], &saying(&message.value(tloop::variable(size))));
            self.bind(symbol, size);
        } else if let Some(check) = module.view::<Check>(op) {
            let conditions: Vec<_> =
                check.bounds().flat_map(|it| [it.index, it.extent - 1 - it.index]).collect();
            self.assert(&conditions, &check);
        } else if let Some(branch) = module.view(op) {
            self.lower_if(op, &branch)?;
        } else if let Some(repeat) = module.view(op) {
            self.lower_while(op, &repeat)?;
        } else if let Some(strips) = module.view(op) {
            self.lower_strips(op, &strips)?;
        } else if let Some(external) = module.view(op) {
            self.lower_external(op, &external);
        }
        Ok(())
    }

    fn lower_nest(&mut self, view: &NestView) -> Result<()> {
        let mut buffers = Vec::new();
        for read in view.reads.iter().filter(|read| !view.is_memory(read.tensor)) {
            if !buffers.iter().any(|&(tensor, _)| tensor == read.tensor) {
                buffers.push((read.tensor, self.buffers[&read.tensor]));
            }
        }
        let inits = self.code.module.operands(view.op).to_vec();
        for (position, result) in self.code.module.results(view.op).enumerate() {
            let target = self.buffer_for(result);
            self.start_from(inits.get(position).copied(), target);
            buffers.push((view.output_arguments[position], target));
        }
        if !view.loops.iter().any(|each| (-each.extent).is_never_negative()) {
            self.outliner.call(&mut self.code, self.op, view, &buffers)?;
        }
        Ok(())
    }

    /// Makes the buffer `target` hold `init`, unless it is that tensor's own.
    fn start_from(&mut self, init: Option<Value>, target: Value) {
        if let Some(source) = init.map(|init| self.buffers[&init]).filter(|&it| it != target) {
            self.code.here().build_typed(memref::Copy { source, target }, &[]);
        }
    }

    fn buffer_for(&mut self, result: Value) -> Value {
        let number = self.memory.storage.number(result).expect("a nest makes it");
        let ty = self.memory.storage.buffers[number].ty;
        if !self.memory.owned.contains_key(&number) {
            let made = match self.memory.arena.zip(self.memory.offsets.get(&number).copied()) {
                Some((source, offset)) => {
                    let view = memref::View {
                        source,
                        byte_shift: self.code.index(offset.into()),
                        sizes: Vec::new(),
                    };
                    (self.code.here().value_typed(view, flat_memref(ty)), None)
                }
                None => {
                    let allocation = self.allocate(ty);
                    (self.flatten(allocation, ty), Some(allocation))
                }
            };
            self.code.module.set_value_name(made.0, self.code.module.value_name(result));
            self.memory.owned.insert(number, made);
        }
        self.buffers.insert(result, self.memory.owned[&number].0);
        self.memory.owned[&number].0
    }

    fn free(&mut self, number: usize) {
        if let Some((_, Some(memref))) = self.memory.owned.remove(&number) {
            self.code.here().build_typed(memref::Dealloc { memref }, &[]);
        }
    }

    /// The receiver owns each operand of `exit`, so an input, a weight or a repeated one is copied.
    fn give_away(&mut self, exit: Op) -> Vec<Value> {
        let tensors = self.code.module.operands(exit).to_vec();
        let allocation = |tensor| {
            let Memory { storage, owned, .. } = &mut self.memory;
            let own = storage.number(tensor).and_then(|number| owned.remove(&number)?.1);
            own.unwrap_or_else(|| self.copy(tensor))
        };
        tensors.into_iter().map(allocation).collect()
    }

    /// A new allocation with the elements of `tensor`.
    fn copy(&mut self, tensor: Value) -> Value {
        let ty = self.code.module.ty(tensor);
        let copy = self.allocate(ty);
        let (source, target) = (self.buffers[&tensor], self.flatten(copy, ty));
        self.code.here().build_typed(memref::Copy { source, target }, &[]);
        copy
    }

    fn allocate(&mut self, tensor: Type) -> Value {
        let sizes = self.dynamic_sizes(tensor.shape().unwrap_or_default());
        self.code.here().value_typed(memref::Alloc::new(sizes), ranked_memref(tensor))
    }

    fn flatten(&mut self, ranked: Value, tensor: Type) -> Value {
        let flat = flat_memref(tensor);
        if self.code.module.ty(ranked) == flat {
            return ranked;
        }
        let sizes = self.dynamic_sizes(&[element_count(tensor)]);
        self.code
            .here()
            .value_typed(memref::ReinterpretCast::new(ranked, flat, sizes, Vec::new()), flat)
    }

    fn dynamic_sizes(&mut self, shape: &[Expr]) -> Vec<Value> {
        shape
            .iter()
            .filter(|extent| extent.as_constant().is_none())
            .map(|&extent| self.code.index(extent))
            .collect()
    }

    fn load_scalar(&mut self, tensor: Value) -> Value {
        self.load_first(self.buffers[&tensor], self.code.module.ty(tensor))
    }

    /// A buffer may have been updated since an earlier load, so this one is not shared with that.
    fn load_first(&mut self, base: Value, tensor: Type) -> Value {
        let indices = vec![self.code.index(Expr::ZERO)];
        let element = self.code.module.ty(base).element();
        let stored = self.code.here().value_typed(memref::Load { base, indices }, element);
        self.code.widen_stored(stored, tensor)
    }

    fn bind(&mut self, symbol: Name, size: Value) {
        self.code.module.set_value_name(size, Some(symbol));
        self.code.symbols.insert(symbol, size);
    }

    /// Stops the run as `check` says, if its condition is false or one of `conditions` is negative.
    fn assert(&mut self, conditions: &[Expr], check: &Check) {
        let conditions: Vec<_> =
            conditions.iter().copied().filter(|it| !it.is_never_negative()).collect();
        let flag = check.condition().map(|condition| self.load_scalar(condition));
        for condition in self.code.all_hold(&conditions).into_iter().chain(flag) {
            self.report_unless(condition, check);
            self.code.here().build_typed(cf::Assert { condition, message: check.message }, &[]);
        }
    }

    /// Gives the runtime the values for the message of `check`, if `condition` is false.
    fn report_unless(&mut self, condition: Value, check: &Check) {
        if check.values.is_empty() && check.details().is_none() {
            return;
        }
        self.declare_report_value();
        let always = self.code.constant(Attribute::integer(1, Type::int(1)));
        let fails = self.code.here().value_typed(arith::XOrI::new(condition, always), Type::int(1));
        let branch = self.code.open_if(fails);
        let mut values = Vec::new();
        for &size in &check.values {
            let size = self.code.index(size);
            values.push(self.code.here().value_typed(arith::IndexCast::new(size), Type::int(64)));
        }
        if let Some(details) = check.details() {
            for position in 0..element_count(self.code.module.ty(details)).constant_term() {
                let load = memref::Load {
                    base: self.buffers[&details],
                    indices: vec![self.code.index(position.into())],
                };
                values.push(self.code.here().value_typed(load, Type::int(64)));
            }
        }
        for value in values {
            self.code.here().build_typed(Call::new(Call::REPORT_VALUE, vec![value]), &[]);
        }
        self.code.close_if(branch, Vec::new(), &[]);
    }

    fn declare_report_value(&mut self) {
        let module = &mut *self.code.module;
        if module.lookup_symbol(self.op, Call::REPORT_VALUE).is_none() {
            let (body, ty) =
                (module.create_region(), Type::function(vec![Type::int(64)], Vec::new()));
            Builder::before(module, self.op)
                .build_typed(Func::new(Call::REPORT_VALUE, ty, body).private(), &[]);
        }
    }
}

/// A check with no condition of its own, which says `message`.
fn saying(message: &Template) -> Check {
    Check { values: message.values().to_vec(), ..Check::new(None, &[], &message.message()) }
}
