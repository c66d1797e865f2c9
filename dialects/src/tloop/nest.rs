//! `tloop.nest`.

use rt_ir::definition::Fields;
use rt_ir::eval::{Buffer, Datum, Flow, Frame, Lanes};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Expr, Module, Op, OpState, Result, Type, Value, define_op};

use super::indexing::{invalid, verify_stored};
use super::{Schedule, lanes, loops};

/// How many points the interpreter runs at once: enough to hide the cost of dispatching an op.
const BATCH: usize = 1024;

define_op! {
    /// Runs its body at every point of an iteration space, in no particular order.
    ///
    /// The body takes each loop's index, then each output, which only `tloop.write` may use. No
    /// element may be written twice. One that is not written keeps its value from the output's
    /// initial tensor. Without one it may not be read or returned, though a later nest may go on from
    /// it. `--check-accesses` enforces these rules.
    ///
    /// ```mlir
    /// func.func @transpose(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
    ///   %y = tloop.nest (%i < 3, %j < 2) outs(%out : tensor<3x2xf32>) {
    ///     %element = tloop.read %x[%j, %i] : f32
    ///     tloop.write %element, %out[%i, %j]
    ///   }
    ///   return %y : tensor<3x2xf32>
    /// }
    /// ```
    pub struct Nest = "tloop.nest" [REMOVABLE, SINGLE_BLOCK, NO_TERMINATOR] {
        operands {
            /// What the first outputs hold before the loops run, written `%out = %init : type`.
            inits: Vec<Value>,
        }
        attributes {
            /// How many times each loop runs.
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

impl Nest {
    /// The index of each loop.
    pub fn variables<'m>(&self, module: &'m Module) -> &'m [Value] {
        &module.arguments(module.entry_block(self.body))[..self.extents.len()]
    }

    /// What the body calls each result.
    pub fn outputs<'m>(&self, module: &'m Module) -> &'m [Value] {
        &module.arguments(module.entry_block(self.body))[self.extents.len()..]
    }

    fn initial_buffer(&self, frame: &Frame, position: usize, ty: Type) -> Result<Buffer> {
        let shape = lanes::extents(frame, ty.shape().unwrap_or_default())?;
        let element_size = ty.dtype().map_or(1, |dtype| dtype.size());
        let buffer = Buffer::allocate(&shape, element_size)
            .ok_or_else(|| frame.error(format!("no memory for a {ty}")))?;
        let init = self.inits.get(position).map(|&init| frame.tensor(init)).transpose()?;
        let size = lanes::point_count(frame, &shape)? * element_size;
        let filled = buffer.write(0..size, |bytes| {
            bytes.fill(0);
            let initial = init.map_or(&[][..], |init| init.data());
            bytes.iter_mut().zip(initial).for_each(|(byte, &first)| *byte = first);
        });
        filled.map(|()| buffer).map_err(|why| frame.error(why))
    }
}

impl Definition for Nest {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let types: Vec<_> = module.results(op).map(|result| module.ty(result)).collect();
        loops::verify(module, op, &self.extents, self.schedule.as_ref(), &types)?;
        if module.ancestors(op).skip(1).any(|outer| module.is::<Nest>(outer)) {
            return Err(invalid(module, op, "a nest cannot be inside another"));
        }
        for ty in &types {
            let shape = ty.shape().filter(|_| ty.is_tensor() && ty.dtype().is_some());
            let problem = || invalid(module, op, format!("{ty} is not a ranked tensor of numbers"));
            verify_stored(module, op, &[], shape.ok_or_else(problem)?)?;
        }
        let init_types: Vec<_> = self.inits.iter().map(|&init| module.ty(init)).collect();
        if !types.starts_with(&init_types) {
            return Err(invalid(module, op, "an initial tensor must have the type of its output"));
        }
        let uses = self.outputs(module).iter().flat_map(|&output| module.uses(output));
        match uses.map(|user| user.op).find(|&user| !module.is::<super::Write>(user)) {
            Some(user) => Err(invalid(module, user, "a nest's output can only be written")),
            None => Ok(()),
        }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        let mut buffers = Vec::new();
        for (position, &output) in self.outputs(module).iter().enumerate() {
            buffers.push(self.initial_buffer(frame, position, module.ty(output))?);
            frame.set(output, Datum::Buffer(buffers[position].clone()));
        }

        let extents = lanes::extents(frame, &self.extents)?;
        let count = lanes::point_count(frame, &extents)?;
        for start in (0..count).step_by(BATCH) {
            let mut stride = count;
            for (&variable, &extent) in self.variables(module).iter().zip(&extents) {
                stride /= extent;
                let points = start..count.min(start + BATCH);
                let mut index: Lanes =
                    points.map(|point| (point / stride % extent) as u64).collect();
                if index.iter().all(|&lane| lane == index[0]) {
                    index.truncate(1);
                }
                frame.set(variable, Datum::Lanes(index));
            }
            frame.run_region(self.body)?;
        }

        for (result, buffer) in module.results(op).zip(buffers) {
            let dtype = module.ty(result).dtype();
            let tensor = dtype.and_then(|dtype| buffer.to_tensor(dtype));
            frame.set(result, Datum::Tensor(tensor.expect("the buffer was sized for the result")));
        }
        self.outputs(module).iter().for_each(|&output| frame.set(output, Datum::Unset));
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (mut arguments, extents) = loops::parse(parser)?;
        let (mut inits, mut types) = (Vec::new(), Vec::new());
        parser.expect("outs")?;
        parser.delimited("(", ")", |parser| {
            let output = parser.value_token()?;
            if inits.len() == types.len() && parser.eat("=") {
                inits.push(parser.operand()?);
            }
            parser.expect(":")?;
            let ty = parser.ty()?;
            types.push(ty);
            arguments.push((output, ty));
            Ok(())
        })?;
        let attributes = loops::parse_attributes(parser)?;
        let body = parser.region(&arguments)?;
        let mut state = Nest { inits, extents, schedule: None, body }.into_state(&types);
        state.add_attributes(attributes);
        Ok(state)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let module = printer.module();
        loops::print(printer, self.variables(module), &self.extents);
        printer.text(" outs(");
        printer.separated(
            self.outputs(module).iter().enumerate(),
            |printer, (position, &output)| {
                printer.value(output);
                if let Some(&init) = self.inits.get(position) {
                    printer.text(" = ");
                    printer.value(init);
                }
                printer.text(" : ");
                printer.ty(module.ty(output));
            },
        );
        printer.text(")");
        loops::print_body(printer, &["extents"], self.body);
    }
}
