//! `tloop.nest`.

use rt_ir::definition::Fields;
use rt_ir::eval::{Buffer, Datum, Flow, Frame};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Expr, Module, Op, OpState, Result, Type, Value, define_op};

use super::indexing::invalid;
use super::ordered::{needs_order, verify_memory_type, verify_memory_uses};
use super::{Schedule, lanes, loops};

define_op! {
    /// Runs its body at every point of an iteration space, in no particular order.
    ///
    /// The body takes each loop's index, then each output. No element may be written twice. One that
    /// is not written keeps its value from the output's initial tensor. Without one it may not be
    /// read or returned, though a later nest may go on from it. `--check-accesses` enforces these
    /// rules.
    ///
    /// A nest with a `tloop.for`, `tloop.forall`, `tloop.scratch` or `tloop.read_back` is *ordered*.
    /// There a point may write an element again and read it back, if no other point touches it.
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

    /// Whether its points do things in order.
    pub fn is_ordered(&self, module: &Module) -> bool {
        let mut inner = module.ops(module.entry_block(self.body)).flat_map(|op| module.walk(op));
        inner.any(|op| needs_order(module, op))
    }

    fn initial_buffer(&self, frame: &Frame, position: usize, ty: Type) -> Result<Buffer> {
        let buffer = lanes::zeroed_buffer(frame, ty)?;
        if let Some(&init) = self.inits.get(position) {
            let initial = frame.tensor(init)?.data();
            let copied = buffer.write(0..initial.len(), |bytes| bytes.copy_from_slice(initial));
            copied.map_err(|why| frame.error(why))?;
        }
        Ok(buffer)
    }
}

impl Definition for Nest {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let types: Vec<_> = module.results(op).map(|result| module.ty(result)).collect();
        loops::verify(module, op, &[], &self.extents, self.schedule.as_ref(), &types)?;
        if module.ancestors(op).skip(1).any(|outer| module.is::<Nest>(outer)) {
            return Err(invalid(module, op, "a nest cannot be inside another"));
        }
        types.iter().try_for_each(|&ty| verify_memory_type(module, op, ty))?;
        let init_types: Vec<_> = self.inits.iter().map(|&init| module.ty(init)).collect();
        if !types.starts_with(&init_types) {
            return Err(invalid(module, op, "an initial tensor must have the type of its output"));
        }
        for &output in self.outputs(module) {
            verify_memory_uses(module, output, "a nest's output")?;
        }
        let is_tiled = |it: &Schedule| it.vector.is_some() || it.tile.iter().any(|&tile| tile > 1);
        if self.schedule.as_ref().is_some_and(is_tiled) && self.is_ordered(module) {
            let problem = "an ordered nest runs one point at a time, so its schedule can have \
                           no `vector` and no `tile` above 1";
            return Err(invalid(module, op, problem));
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        let mut buffers = Vec::new();
        for (position, &output) in self.outputs(module).iter().enumerate() {
            buffers.push(self.initial_buffer(frame, position, module.ty(output))?);
            frame.set(output, Datum::Buffer(buffers[position].clone()));
        }

        let extents = lanes::extents(frame, &self.extents)?;
        let batch = if self.is_ordered(module) { 1 } else { lanes::BATCH };
        lanes::run_points(frame, self.variables(module), &extents, batch, self.body)?;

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
