//! `@main` as a program for the CPU that drives the device.
//!
//! Its sizes, checks and branches stay as they are. All that touches a buffer becomes a request to
//! the runtime, and a memref then holds the name of a device's buffer in place of an address.

use rt_dialects::func::{self, Call, Func};
use rt_dialects::{arith, cf, memref, scf};
use rt_ir::definition::Fields;
use rt_ir::{
    Advice, Attribute, Builder, Fix, Mapping, Module, Name, Op, Place, Result, Traits, Type, Value,
};
use rt_lowering::backend::DEVICE_REQUEST;
use rt_runtime::Kernel as Row;
use rt_runtime::device::Request;
use rustc_hash::FxHashMap;

use crate::illegal;
use crate::launch::ops_behind;
use crate::source::Kernel;

/// The row of the profile for the inputs.
const INPUTS: usize = 0;

/// What a profile shows, and where each step runs: `device`, `host` or `transfer`.
pub type Profile = Vec<(Row, &'static str)>;

/// Rewrites `@main`, and erases the functions of `kernels`.
pub fn convert(module: &mut Module, kernels: &[Kernel]) -> Result<Profile> {
    let (main, function) = func::main(module)?;
    let (body, ops) = (module.entry_block(function.body), module.walk(main));
    let (declarations, weights) = Default::default();
    let mut host = Host { module, kernels, main, profile: Vec::new(), declarations, weights };
    let first = host.module.ops(body).next().expect("a block has a terminator");
    let exit = host.module.last_op(body).expect("a block has a terminator");

    host.add_row("(inputs)", None, "transfer");
    host.request(first, Request::Begin, INPUTS, Vec::new(), None);
    for input in host.module.arguments(body).to_vec() {
        host.upload(first, input, Request::Upload, None);
    }
    for op in ops.into_iter().skip(1) {
        host.convert_op(op)?;
    }
    host.download_results(exit);

    let profile = host.profile;
    for op in module.ops(module.body()).collect::<Vec<_>>() {
        let has_body = module.view::<Func>(op).is_some_and(|it| !module.blocks(it.body).is_empty());
        if has_body && op != main {
            module.erase(op);
        }
    }
    Ok(profile)
}

struct Host<'a> {
    module: &'a mut Module,
    kernels: &'a [Kernel],
    main: Op,
    profile: Profile,
    /// The function that stands for requests of each type.
    declarations: FxHashMap<Type, Name>,
    /// The number of each global.
    weights: FxHashMap<Name, usize>,
}

impl Host<'_> {
    fn convert_op(&mut self, op: Op) -> Result<()> {
        let module = &*self.module;
        let operands = module.operands(op).to_vec();
        let result = module.results(op).next().map(|result| module.ty(result));
        let replacement = if stays(module, op) {
            return Ok(());
        } else if let Some(user) = module.view::<memref::GetGlobal>(op) {
            let count = self.weights.len();
            let number = *self.weights.entry(user.name.0).or_insert(count);
            let (weight, next) = (module.result(op), module.next_op(op).expect("it is not last"));
            self.upload(next, weight, Request::Weight, Some(number));
            return Ok(());
        } else if let Some(call) = module.view::<Call>(op) {
            self.launch(op, &call)?
        } else if let (Some(alloc), Some(ty)) = (module.view::<memref::Alloc>(op), result) {
            let factors = [self.fixed_factors(op, ty), alloc.sizes].concat();
            self.request(op, Request::Allocate, INPUTS, factors, result)
        } else if module.is::<memref::Dealloc>(op) {
            self.request(op, Request::Release, INPUTS, operands, None)
        } else if module.is::<memref::Copy>(op) {
            let row = self.add_row("(copy)", Some(op), "device");
            let factors = self.factors(op, operands[0]);
            self.request(op, Request::Copy, row, [operands, factors].concat(), None)
        } else if let (true, &[base, index]) = (module.is::<memref::Load>(op), &operands[..]) {
            let size = element_bytes(module.ty(base));
            let row = self.add_row("(read)", Some(op), "host");
            let words = vec![base, index, self.index(op, size)];
            self.request(op, Request::Read, row, words, result)
        } else {
            let advice = "lower it from the graph or tloop stage, with ";
            return Err(illegal(module, op, "the host only allocates, launches and branches")
                .with_help(Advice::new(advice, Fix::Target("opencl"), "")));
        };
        let results: Vec<_> = self.module.results(replacement).collect();
        self.module.replace(op, &results);
        Ok(())
    }

    /// Copies the memref `source` to the device, before `at`, and has its users take that copy.
    fn upload(&mut self, at: Op, source: Value, kind: Request, number: Option<usize>) {
        let users: Vec<_> = self.module.uses(source).collect();
        let mut words = Vec::from_iter(number.map(|number| self.index(at, number as i64)));
        words.push(source);
        words.extend(self.factors(at, source));
        let call = self.request(at, kind, INPUTS, words, Some(self.module.ty(source)));
        let copy = self.module.result(call);
        for user in users {
            self.module.set_operand(user.op, user.index, copy);
        }
    }

    fn download_results(&mut self, exit: Op) {
        let row = self.add_row("(outputs)", None, "transfer");
        for (position, buffer) in self.module.operands(exit).to_vec().into_iter().enumerate() {
            let (ty, sizes) = (self.module.ty(buffer), self.open_extents(exit, buffer));
            let alloc = memref::Alloc::new(sizes.clone());
            let output = Builder::before(self.module, exit).value_typed(alloc, ty);
            let words = [vec![buffer, output], self.fixed_factors(exit, ty), sizes].concat();
            self.request(exit, Request::Download, row, words, None);
            self.module.set_operand(exit, position, output);
        }
    }

    fn launch(&mut self, op: Op, call: &Call) -> Result<Op> {
        let (function, definition) = call.function(self.module, op)?;
        let kernels = self.kernels;
        let number = kernels.iter().position(|it| it.function == function).expect("it is called");
        let Kernel { name, op: inner, launch, .. } = &kernels[number];

        // The host needs the part of the kernel that counts its groups.
        let (block, mut mapping) = (self.module.entry_block(definition.body), Mapping::default());
        for (&parameter, &argument) in self.module.arguments(block).iter().zip(&call.arguments) {
            mapping.insert(parameter, argument);
        }
        for inner in ops_behind(self.module, *inner, launch.grid()) {
            let copy = self.module.clone_op(inner, &mut mapping);
            self.module.insert(copy, Place::Before(op));
        }

        let mut words = vec![self.index(op, number as i64)];
        words.extend(launch.grid().map(|count| mapping.get(count)));
        words.extend(&call.arguments);
        let row = self.add_row(name, Some(op), "device");
        Ok(self.request(op, Request::Launch, row, words, None))
    }

    /// A request before `at`. A memref that it gives takes its open extents from the last `words`.
    fn request(
        &mut self,
        at: Op,
        kind: Request,
        row: usize,
        words: Vec<Value>,
        result: Option<Type>,
    ) -> Op {
        let arguments =
            [vec![self.index(at, kind as i64), self.index(at, row as i64)], words].concat();
        let types = arguments.iter().map(|&argument| self.module.ty(argument)).collect();
        let callee = self.declare(Type::function(types, Vec::from_iter(result)));
        Builder::before(self.module, at)
            .build_typed(Call::new(callee, arguments), result.as_slice())
    }

    fn declare(&mut self, ty: Type) -> Name {
        if let Some(&name) = self.declarations.get(&ty) {
            return name;
        }
        let name = Name::new(&format!("{DEVICE_REQUEST}{}", self.declarations.len()));
        let declaration = Func::new(name, ty, self.module.create_region()).private();
        Builder::before(self.module, self.main).create(declaration.into_state(&[]));
        self.declarations.insert(ty, name);
        name
    }

    /// Numbers whose product is the size of `buffer` in bytes, with its open extents last.
    fn factors(&mut self, at: Op, buffer: Value) -> Vec<Value> {
        [self.fixed_factors(at, self.module.ty(buffer)), self.open_extents(at, buffer)].concat()
    }

    fn fixed_factors(&mut self, at: Op, ty: Type) -> Vec<Value> {
        let extents = ty.shape().unwrap_or_default().iter().filter_map(|it| it.as_constant());
        vec![self.index(at, extents.fold(element_bytes(ty), i64::saturating_mul))]
    }

    fn open_extents(&mut self, at: Op, source: Value) -> Vec<Value> {
        let mut extents = Vec::new();
        for (axis, extent) in (0..).zip(self.module.ty(source).shape().unwrap_or_default()) {
            if extent.as_constant().is_none() {
                let dim = memref::Dim { source, axis: self.index(at, axis) };
                extents.push(Builder::before(self.module, at).value_typed(dim, Type::index()));
            }
        }
        extents
    }

    fn index(&mut self, at: Op, value: i64) -> Value {
        Builder::before(self.module, at).value_typed(arith::Constant::index(value), Type::index())
    }

    /// Gives the number of a new row of the profile, for the model's nodes that `op` works for.
    fn add_row(&mut self, name: &str, op: Option<Op>, place: &'static str) -> usize {
        let module = &*self.module;
        let recorded = op.and_then(|op| module.attribute(op, "rt.node")?.as_string());
        let nodes = recorded.or_else(|| module.location(op?).node_names().first().copied());
        let flops =
            op.and_then(|op| module.attribute(op, "rt.flops")).and_then(Attribute::as_integer);
        let row = Row {
            function: name.into(),
            nodes: nodes.map_or_else(String::new, |name| name.to_string()),
            flops: flops.and_then(|flops| flops.try_into().ok()),
        };
        self.profile.push((row, place));
        self.profile.len() - 1
    }
}

/// Whether `op` is right as it is, since it reads and writes no buffer.
fn stays(module: &Module, op: Op) -> bool {
    let is_exit = module.has_traits(op, Traits::TERMINATOR) && module.successors(op).is_empty();
    is_exit
        || module.kind(op).traits().intersects(Traits::ELEMENTWISE | Traits::CONSTANT)
        || module.view::<Call>(op).is_some_and(|call| call.reported_value(module, op).is_some())
        || module.is::<cf::Assert>(op)
        || module.is::<scf::If>(op)
        || module.is::<scf::While>(op)
        || module.is::<memref::Cast>(op)
        || module.is::<memref::ReinterpretCast>(op)
        || module.is::<memref::Dim>(op)
}

fn element_bytes(memref: Type) -> i64 {
    memref.dtype().map_or(size_of::<u64>(), |dtype| dtype.size()) as i64
}
