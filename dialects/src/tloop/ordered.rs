//! What a point of a nest can do in order: loops, and memory of its own.
//!
//! A nest that holds any of these is an *ordered nest*. Its points still have no order, and each is
//! a small program: `tloop.for` gives the steps, and `tloop.forall` and `tloop.reduce` the work
//! within a step that can run across the lanes of a vector.

use rt_ir::definition::Fields;
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Expr, Module, Op, OpState, Region, Result, Type, Value, define_op};
use smallvec::smallvec;

use super::conditions::holds;
use super::elements::verify_in_nest;
use super::indexing::{from_stored, invalid, to_stored, verify_no_results, verify_stored};
use super::reduce::yielded;
use super::{Nest, ReadBack, Reduce, Schedule, Write, lanes, loops};

/// Whether `op` makes the nest around it an ordered one.
pub fn needs_order(module: &Module, op: Op) -> bool {
    module.is::<For>(op)
        || module.is::<ForAll>(op)
        || module.is::<Scratch>(op)
        || module.is::<ReadBack>(op)
        || (module.is::<Reduce>(op) && !module.operands(op).is_empty())
}

define_op! {
    /// Runs its body for each index in turn, and gives the values that the last iteration yields.
    ///
    /// The extent may depend on indices and on data. A `tloop.where` that opens the body ends the
    /// loop at the first iteration for which it fails.
    ///
    /// ```mlir
    /// func.func @running_sums(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
    ///   %y = tloop.nest (%i < 2) outs(%out : tensor<2x8xf32>) {
    ///     %zero = arith.constant 0.0 : f32
    ///     %last = tloop.for (%k < 8) carry(%total = %zero : f32) {
    ///       %element = tloop.read %x[%i, %k] : f32
    ///       %next = arith.addf %total, %element : f32
    ///       tloop.write %next, %out[%i, %k]
    ///       tloop.yield %next
    ///     }
    ///   }
    ///   return %y : tensor<2x8xf32>
    /// }
    /// ```
    pub struct For = "tloop.for" [SINGLE_BLOCK] {
        operands {
            /// The scalars that the first iteration takes, one for each result. Then the values that
            /// the extent calls `$0`, `$1` and so on.
            inputs: Vec<Value>,
        }
        attributes {
            /// The one expression for the most iterations. There are none if it is negative.
            extents: Vec<Expr>,
        }
        regions {
            /// Takes the index and the carried values, and yields the next ones.
            body,
        }
    }
}

impl For {
    /// A loop of `extent` iterations, which is over values.
    pub fn new(extent: Expr, initial: &[Value], body: Region) -> For {
        let (variables, extents) = to_stored(&[extent]);
        For { inputs: [initial, &variables].concat(), extents, body }
    }

    /// The loop's index.
    pub fn variable(&self, module: &Module) -> Value {
        module.arguments(module.entry_block(self.body))[0]
    }

    /// What the body calls the carried values.
    pub fn carried<'m>(&self, module: &'m Module) -> &'m [Value] {
        &module.arguments(module.entry_block(self.body))[1..]
    }

    /// The carried values before the first iteration.
    pub fn initial(&self, module: &Module) -> &[Value] {
        &self.inputs[..self.carried(module).len()]
    }

    /// The most iterations, over values.
    pub fn extent(&self, module: &Module) -> Expr {
        from_stored(self.extent_variables(module), &self.extents)[0]
    }

    fn extent_variables(&self, module: &Module) -> &[Value] {
        &self.inputs[self.carried(module).len()..]
    }
}

impl Definition for For {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_is_a_step(module, op)?;
        let types = |values: &[Value]| values.iter().map(|&it| module.ty(it)).collect::<Vec<_>>();
        let results = types(&module.results(op).collect::<Vec<_>>());
        let Some((initial, variables)) = self.inputs.split_at_checked(results.len()) else {
            return Err(invalid(module, op, "it needs an initial value for each result"));
        };
        if self.extents.len() != 1 {
            return Err(invalid(module, op, "it must have one loop"));
        }
        loops::verify(module, op, variables, &self.extents, None, &results)?;
        if results.iter().any(|&ty| ty != ty.element()) {
            return Err(invalid(module, op, "it can carry only scalars"));
        }
        if types(initial) != results || types(yielded(module, self.body)) != results {
            return Err(invalid(module, op, "its body must yield the types that it carries"));
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        let (block, carried) = (module.entry_block(self.body), self.carried(module));
        let count = lanes::inner_extents(frame, self.extent_variables(module), &self.extents)?[0];
        frame.assign(carried.iter().copied(), self.initial(module));
        for index in 0..count as u64 {
            frame.set(self.variable(module), Datum::Lanes(smallvec![index]));
            if holds(frame, block)?[0] == 0 {
                break;
            }
            let next = frame.run_region(self.body)?;
            frame.assign(carried.iter().copied(), next);
        }
        frame.assign(module.results(op), carried);
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (mut arguments, extents) = loops::parse(parser)?;
        let [extent] = extents[..] else {
            return Err(parser.error("a `tloop.for` has one loop; write one inside the other"));
        };
        let (mut initial, mut types) = (Vec::new(), Vec::new());
        if parser.eat("carry") {
            parser.delimited("(", ")", |parser| {
                let name = parser.value_token()?;
                parser.expect("=")?;
                initial.push(parser.operand()?);
                parser.expect(":")?;
                let ty = parser.ty()?;
                types.push(ty);
                arguments.push((name, ty));
                Ok(())
            })?;
        }
        let attributes = loops::parse_attributes(parser)?;
        let body = parser.region(&arguments)?;
        let mut state = For::new(extent, &initial, body).into_state(&types);
        state.add_attributes(attributes);
        Ok(state)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let module = printer.module();
        loops::print(printer, &[self.variable(module)], &[self.extent(module)]);
        if !self.carried(module).is_empty() {
            printer.text(" carry(");
            let pairs = self.carried(module).iter().zip(self.initial(module));
            printer.separated(pairs, |printer, (&carried, &initial)| {
                printer.value(carried);
                printer.text(" = ");
                printer.value(initial);
                printer.text(" : ");
                printer.ty(module.ty(carried));
            });
            printer.text(")");
        }
        loops::print_body(printer, &["extents"], self.body);
    }
}

define_op! {
    /// Runs its body at every point of an inner iteration space, in no particular order.
    ///
    /// It is scheduled as a nest is, but for tasks. No iteration may touch an element that another
    /// writes. The extents may depend on indices and on data.
    ///
    /// ```mlir
    /// func.func @add_rows(%x: tensor<4x8xf32>, %start: tensor<8xf32>) -> tensor<8xf32> {
    ///   %y = tloop.nest () outs(%out = %start : tensor<8xf32>) {
    ///     tloop.for (%k < 4) {
    ///       tloop.forall (%j < 8) {
    ///         %total = tloop.read_back %out[%j] : f32
    ///         %element = tloop.read %x[%k, %j] : f32
    ///         %next = arith.addf %total, %element : f32
    ///         tloop.write %next, %out[%j]
    ///       }
    ///       tloop.yield
    ///     }
    ///   }
    ///   return %y : tensor<8xf32>
    /// }
    /// ```
    pub struct ForAll = "tloop.forall" [SINGLE_BLOCK, NO_TERMINATOR] {
        operands {
            /// The values that the extents call `$0`, `$1` and so on.
            extent_variables: Vec<Value>,
        }
        attributes {
            /// How many times each loop runs. A negative extent counts as 0.
            extents: Vec<Expr>,
            /// How to run the loops. Without one they run serially, on scalars.
            schedule: Option<Schedule>,
        }
        regions {
            /// What happens at each point.
            body,
        }
    }
}

impl ForAll {
    /// Loops over `extents`, which are over values.
    pub fn new(extents: &[Expr], body: Region) -> ForAll {
        let (extent_variables, extents) = to_stored(extents);
        ForAll { extent_variables, extents, schedule: None, body }
    }

    /// The index of each loop.
    pub fn variables<'m>(&self, module: &'m Module) -> &'m [Value] {
        module.arguments(module.entry_block(self.body))
    }

    /// How many times each loop runs, over values.
    pub fn extents(&self) -> Vec<Expr> {
        from_stored(&self.extent_variables, &self.extents)
    }
}

impl Definition for ForAll {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_no_results(module, op)?;
        verify_is_a_step(module, op)?;
        let schedule = self.schedule.as_ref();
        loops::verify(module, op, &self.extent_variables, &self.extents, schedule, &[])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let extents = lanes::inner_extents(frame, &self.extent_variables, &self.extents)?;
        let variables = self.variables(frame.module());
        lanes::run_points(frame, variables, &extents, lanes::BATCH, self.body)?;
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (arguments, extents) = loops::parse(parser)?;
        let attributes = loops::parse_attributes(parser)?;
        let mut state = ForAll::new(&extents, parser.region(&arguments)?).into_state(&[]);
        state.add_attributes(attributes);
        Ok(state)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let variables = self.variables(printer.module());
        loops::print(printer, variables, &self.extents());
        loops::print_body(printer, &["extents"], self.body);
    }
}

define_op! {
    /// Memory that belongs to one point of a nest: `%keys = tloop.scratch : tensor<64xi32>`.
    ///
    /// Only `tloop.write` and `tloop.read_back` may use it. What it holds at first is unspecified.
    pub struct Scratch = "tloop.scratch" [REMOVABLE] {
        results {
            /// A tensor whose extents are numbers or symbols.
            result: Value,
        }
        format "attr-dict `:` type($result)";
    }
}

impl Definition for Scratch {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_is_a_step(module, op)?;
        let ty = module.ty(module.result(op));
        verify_memory_type(module, op, ty)?;
        verify_memory_uses(module, module.result(op), "scratch")
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let module = frame.module();
        let buffer = lanes::zeroed_buffer(frame, module.ty(module.result(frame.op())))?;
        frame.finish(Datum::Buffer(buffer))
    }
}

/// Checks that `op` can write a tensor of type `ty`.
pub(super) fn verify_memory_type(module: &Module, op: Op, ty: Type) -> Result<()> {
    match ty.shape() {
        Some(shape) if ty.is_tensor() && ty.dtype().is_some() => {
            verify_stored(module, op, &[], shape)
        }
        _ => Err(invalid(module, op, format!("{ty} is not a ranked tensor of numbers"))),
    }
}

/// Checks that `memory`, which a message calls `role`, is only written and read back.
pub(super) fn verify_memory_uses(module: &Module, memory: Value, role: &str) -> Result<()> {
    let is_access = |user| module.is::<Write>(user) || module.is::<ReadBack>(user);
    match module.uses(memory).find(|user| !is_access(user.op)) {
        Some(user) => {
            let problem = format!("only `tloop.write` and `tloop.read_back` can use {role}");
            Err(invalid(module, user.op, problem))
        }
        None => Ok(()),
    }
}

/// The loop around `op` whose iterations have no order, other than the nest's own.
pub(super) fn unordered_loop_around(module: &Module, op: Op) -> Option<Op> {
    let inside_nest = module.ancestors(op).skip(1).take_while(|&outer| !module.is::<Nest>(outer));
    inside_nest.filter(|&outer| module.is::<Reduce>(outer) || module.is::<ForAll>(outer)).last()
}

/// Checks that `op` is done by a point as a whole, and so never differs between lanes.
fn verify_is_a_step(module: &Module, op: Op) -> Result<()> {
    verify_in_nest(module, op)?;
    match unordered_loop_around(module, op) {
        Some(outer) => {
            Err(invalid(module, op, format!("it cannot be inside a `{}`", module.op_name(outer))))
        }
        None => Ok(()),
    }
}
