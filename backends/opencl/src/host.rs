//! `@main` as steps that the host takes.
//!
//! The host only allocates, launches and branches. Its scalar ops, which compute sizes and check
//! them, are run by the reference interpreter, in a small module of their own.

mod run;

use rt_dialects::fields::IntArray;
use rt_dialects::func::{self, Call};
use rt_dialects::{cf, memref, scf};
use rt_ir::{Advice, Fix};
use rt_ir::{
    Attribute, Location, Mapping, Module, Name, Op, Place as At, Region, Result, Traits, Value,
};
use rt_runtime::Kernel as Row;
use rustc_hash::FxHashMap;

pub use self::run::{Launcher, Run};
use crate::source::Kernel;
use crate::{Place, illegal};

pub struct Plan {
    /// Defines every value that the steps name.
    scalars: Module,
    main: Block,
    /// The elements of each weight, and where it is first needed.
    pub weights: Vec<(Attribute, Location)>,
    /// What a profile shows. The first row is for the inputs, and the last for the outputs.
    pub rows: Vec<Row>,
    pub places: Vec<Place>,
}

#[derive(Default)]
struct Block {
    arguments: Vec<Value>,
    steps: Vec<HostOp>,
    /// The operands of its terminator.
    exit: Vec<Value>,
}

struct HostOp {
    action: Action,
    results: Vec<Value>,
    location: Location,
}

enum Action {
    Scalar(Op),
    /// Gives a value for the message of a check that is about to fail.
    Report(Value),
    Weight(usize),
    Allocate(Vec<Extent>),
    Free(Value),
    /// The same buffer, with a new shape if one is given.
    View(Value, Option<Vec<Extent>>),
    Dim {
        source: Value,
        axis: Value,
    },
    Copy {
        source: Value,
        target: Value,
        row: usize,
    },
    /// Waits for the device, and fetches one element.
    Load {
        base: Value,
        index: Value,
        row: usize,
    },
    Launch {
        kernel: usize,
        arguments: Vec<Value>,
        counts: Vec<Value>,
        row: usize,
    },
    If {
        condition: Value,
        arms: [Block; 2],
    },
    While {
        initial: Vec<Value>,
        before: Block,
        after: Block,
    },
}

#[derive(Clone, Copy)]
enum Extent {
    Fixed(i64),
    Computed(Value),
}

impl Plan {
    pub fn new(module: &Module, kernels: &[Kernel]) -> Result<Plan> {
        let scalars = Module::new(module.kind(module.root()), module.registry());
        let plan =
            Plan { scalars, main: Block::default(), weights: vec![], rows: vec![], places: vec![] };
        let (values, weights) = Default::default();
        let mut planner = Planner { module, kernels, plan, values, weights };
        planner.row("(inputs)", "", None, Place::Transfer);
        planner.plan.main = planner.block(func::main(module)?.1.body)?;
        planner.row("(outputs)", "", None, Place::Transfer);
        Ok(planner.plan)
    }
}

struct Planner<'a> {
    module: &'a Module,
    kernels: &'a [Kernel],
    plan: Plan,
    /// From the values of `module` to those of the plan.
    values: Mapping,
    weights: FxHashMap<Name, usize>,
}

impl Planner<'_> {
    fn block(&mut self, region: Region) -> Result<Block> {
        let (module, mut block) = (self.module, Block::default());
        let Some(&entry) = module.blocks(region).first() else { return Ok(block) };
        block.arguments = module.arguments(entry).iter().map(|&it| self.declare(it)).collect();
        for op in module.ops(entry) {
            if module.has_traits(op, Traits::TERMINATOR) && module.successors(op).is_empty() {
                block.exit = self.get_all(module.operands(op));
            } else if is_scalar(module, op) {
                block.steps.push(self.scalar(op));
            } else {
                let action = self.action(op, &mut block.steps)?;
                let results = module.results(op).map(|result| self.declare(result)).collect();
                block.steps.push(HostOp { action, results, location: module.location(op) });
            }
        }
        Ok(block)
    }

    /// What the host does for `op`, after any `steps` that this adds.
    fn action(&mut self, op: Op, steps: &mut Vec<HostOp>) -> Result<Action> {
        let module = self.module;
        let operands = self.get_all(module.operands(op));
        Ok(if let Some(call) = module.view::<Call>(op) {
            match call.reported_value(module, op) {
                Some(_) => Action::Report(operands[0]),
                None => self.launch(op, &call, steps)?,
            }
        } else if let Some(user) = module.view::<memref::GetGlobal>(op) {
            Action::Weight(self.weight(op, &user)?)
        } else if let Some(alloc) = module.view::<memref::Alloc>(op) {
            let shape = module.ty(module.result(op)).shape().unwrap_or_default();
            Action::Allocate(self.extents(shape.iter().map(|it| it.as_constant()), &alloc.sizes))
        } else if let Some(cast) = module.view::<memref::ReinterpretCast>(op) {
            let fixed =
                cast.static_sizes.0.iter().map(|&it| (it != IntArray::DYNAMIC).then_some(it));
            Action::View(operands[0], Some(self.extents(fixed, &cast.sizes)))
        } else if module.is::<memref::Cast>(op) {
            Action::View(operands[0], None)
        } else if module.is::<memref::Dealloc>(op) {
            Action::Free(operands[0])
        } else if module.is::<memref::Dim>(op) {
            Action::Dim { source: operands[0], axis: operands[1] }
        } else if module.is::<memref::Copy>(op) {
            let row = self.row("(copy)", &nodes(module, op), None, Place::Device);
            Action::Copy { source: operands[0], target: operands[1], row }
        } else if let (true, &[base, index]) = (module.is::<memref::Load>(op), &operands[..]) {
            Action::Load {
                base,
                index,
                row: self.row("(read)", &nodes(module, op), None, Place::Host),
            }
        } else if let Some(branch) = module.view::<scf::If>(op) {
            let arms = [self.block(branch.then_region)?, self.block(branch.else_region)?];
            Action::If { condition: operands[0], arms }
        } else if let Some(scf::While { before, after, .. }) = module.view(op) {
            Action::While {
                initial: operands,
                before: self.block(before)?,
                after: self.block(after)?,
            }
        } else {
            return Err(illegal(module, op, "the host only allocates, launches and branches")
                .with_help(Advice::new(
                    "lower it from the graph or tloop stage, with ",
                    Fix::Target("opencl"),
                    "",
                )));
        })
    }

    /// Adds to `steps` the part of the kernel that counts its work-items.
    fn launch(&mut self, op: Op, call: &Call, steps: &mut Vec<HostOp>) -> Result<Action> {
        let (module, kernels) = (self.module, self.kernels);
        let (function, definition) = call.function(module, op)?;
        let kernel = kernels.iter().position(|it| it.function == function).expect("it is called");
        let (block, arguments) =
            (module.entry_block(definition.body), self.get_all(&call.arguments));
        for (&parameter, &argument) in module.arguments(block).iter().zip(&arguments) {
            self.values.insert(parameter, argument);
        }
        let (mut needed, mut counting) = (kernels[kernel].grid.counts.clone(), Vec::new());
        for inner in module.ops(block).collect::<Vec<_>>().into_iter().rev() {
            if module.results(inner).any(|result| needed.contains(&result)) {
                needed.extend(module.operands(inner));
                counting.push(inner);
            }
        }
        steps.extend(counting.into_iter().rev().map(|inner| self.scalar(inner)));

        let flops =
            module.attribute(op, "rt.flops").and_then(|it| it.as_integer()?.try_into().ok());
        let row = self.row(&kernels[kernel].name, &nodes(module, op), flops, Place::Device);
        Ok(Action::Launch {
            kernel,
            arguments,
            counts: self.get_all(&kernels[kernel].grid.counts),
            row,
        })
    }

    fn weight(&mut self, op: Op, user: &memref::GetGlobal) -> Result<usize> {
        let elements = user.global(self.module, op)?.elements().ok_or_else(|| {
            illegal(self.module, op, "only a constant global with elements can be compiled")
        })?;
        Ok(*self.weights.entry(user.name.0).or_insert_with(|| {
            self.plan.weights.push((elements, self.module.location(op)));
            self.plan.weights.len() - 1
        }))
    }

    fn scalar(&mut self, op: Op) -> HostOp {
        let (mut state, location) = (self.module.state(op), self.module.location(op));
        state.operands = self.get_all(&state.operands).into();
        let scalars = &mut self.plan.scalars;
        let copy = scalars.create_op(state, location);
        scalars.insert(copy, At::End(scalars.body()));
        for (original, result) in self.module.results(op).zip(scalars.results(copy)) {
            self.values.insert(original, result);
        }
        HostOp { action: Action::Scalar(copy), results: Vec::new(), location }
    }

    /// A value of the plan for `original`, which no scalar op defines.
    fn declare(&mut self, original: Value) -> Value {
        let scalars = &mut self.plan.scalars;
        let value =
            scalars.add_argument(scalars.body(), self.module.ty(original), Location::default());
        self.values.insert(original, value);
        value
    }

    fn get_all(&self, originals: &[Value]) -> Vec<Value> {
        originals.iter().map(|&original| self.values.get(original)).collect()
    }

    /// `fixed`, with `sizes` in its gaps.
    fn extents(&self, fixed: impl Iterator<Item = Option<i64>>, sizes: &[Value]) -> Vec<Extent> {
        let mut sizes = self.get_all(sizes).into_iter().map(Extent::Computed);
        fixed.flat_map(|extent| extent.map(Extent::Fixed).or_else(|| sizes.next())).collect()
    }

    fn row(&mut self, function: &str, nodes: &str, flops: Option<u64>, place: Place) -> usize {
        self.plan.rows.push(Row { function: function.into(), nodes: nodes.into(), flops });
        self.plan.places.push(place);
        self.plan.rows.len() - 1
    }
}

fn is_scalar(module: &Module, op: Op) -> bool {
    module.kind(op).traits().intersects(Traits::ELEMENTWISE | Traits::CONSTANT)
        || module.is::<cf::Assert>(op)
}

/// The model's nodes that `op` works for.
fn nodes(module: &Module, op: Op) -> String {
    let recorded = module.attribute(op, "rt.node").and_then(Attribute::as_string);
    let first = recorded.or_else(|| module.location(op).node_names().first().copied());
    first.map_or_else(String::new, |name| name.to_string())
}
