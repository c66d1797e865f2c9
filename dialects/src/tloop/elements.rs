//! Reading and writing single elements, and indices as data.

use rt_ir::definition::Fields;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::infer::Inference;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Expr, Module, Op, OpState, Result, Type, TypeKind, Value, define_op};
use smallvec::smallvec;

use super::conditions::active_lanes;
use super::indexing::{from_stored, invalid, to_stored, verify_no_results, verify_stored};
use super::{Nest, Scratch, lanes};

/// The type in which a loop's body sees an element of `tensor`: integers lose their sign.
pub fn scalar_type(tensor: Type) -> Type {
    match tensor.element().kind() {
        TypeKind::Integer { width, .. } => Type::int(*width),
        _ => tensor.element(),
    }
}

define_op! {
    /// One element of a tensor. The indices must be in range wherever the op runs.
    pub struct Read = "tloop.read" [PURE] {
        operands {
            /// A tensor from outside the nest.
            tensor: Value,
            /// The values that the expressions call `$0`, `$1` and so on.
            variables: Vec<Value>,
        }
        attributes {
            /// The index along each axis.
            map: Vec<Expr>,
        }
    }
}

impl Read {
    /// Reads `tensor` at `indices`, which are over values.
    pub fn new(tensor: Value, indices: &[Expr]) -> Read {
        let (variables, map) = to_stored(indices);
        Read { tensor, variables, map }
    }

    /// The index along each axis, over values.
    pub fn indices(&self) -> Vec<Expr> {
        from_stored(&self.variables, &self.map)
    }
}

impl Definition for Read {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(vec![scalar_type(cx.module().ty(self.tensor))])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_access(module, op, self.tensor, &self.variables, &self.map)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let tensor = frame.tensor(self.tensor)?;
        let mut elements = offsets(frame, tensor.shape(), &self.variables, &self.map)?;
        load_all(tensor.data(), tensor.dtype().size(), &mut elements);
        frame.finish(Datum::Lanes(elements))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (tensor, indices) = parse_access(parser)?;
        let attributes = parser.optional_dictionary()?;
        parser.expect(":")?;
        Ok(OpState { attributes, ..Read::new(tensor, &indices).into_state(&[parser.ty()?]) })
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        print_access(printer, self.tensor, &self.indices());
        printer.text(" : ");
        printer.types_of(printer.module().results(printer.op()));
    }
}

define_op! {
    /// One element of an output or of scratch, as this point of the nest has left it.
    pub struct ReadBack = "tloop.read_back" [REMOVABLE] {
        operands {
            /// One of the nest's outputs, or a `tloop.scratch`.
            memory: Value,
            /// The values that the expressions call `$0`, `$1` and so on.
            variables: Vec<Value>,
        }
        attributes {
            /// The index along each axis.
            map: Vec<Expr>,
        }
    }
}

impl ReadBack {
    /// Reads `memory` at `indices`, which are over values.
    pub fn new(memory: Value, indices: &[Expr]) -> ReadBack {
        let (variables, map) = to_stored(indices);
        ReadBack { memory, variables, map }
    }

    /// The index along each axis, over values.
    pub fn indices(&self) -> Vec<Expr> {
        from_stored(&self.variables, &self.map)
    }
}

impl Definition for ReadBack {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(vec![scalar_type(cx.module().ty(self.memory))])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_access(module, op, self.memory, &self.variables, &self.map)?;
        if !is_memory(module, op, self.memory) {
            return Err(invalid(module, op, "only an output or scratch can be read back"));
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let size = frame.module().ty(self.memory).dtype().map_or(1, |dtype| dtype.size());
        let buffer = frame.buffer(self.memory)?;
        let mut elements = offsets(frame, buffer.shape(), &self.variables, &self.map)?;
        let bytes = buffer.shape().iter().product::<usize>() * size;
        let loaded = buffer.read(0..bytes, |data| load_all(data, size, &mut elements));
        loaded.map_err(|why| frame.error(why))?;
        frame.finish(Datum::Lanes(elements))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (memory, indices) = parse_access(parser)?;
        let attributes = parser.optional_dictionary()?;
        parser.expect(":")?;
        Ok(OpState { attributes, ..ReadBack::new(memory, &indices).into_state(&[parser.ty()?]) })
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        print_access(printer, self.memory, &self.indices());
        printer.text(" : ");
        printer.types_of(printer.module().results(printer.op()));
    }
}

/// Whether `value` is scratch, or an output of the nest around `op`.
fn is_memory(module: &Module, op: Op, value: Value) -> bool {
    let nest = module.ancestors(op).find_map(|outer| module.view::<Nest>(outer));
    let is_output = |nest: Nest| module.arguments(module.entry_block(nest.body)).contains(&value);
    nest.is_some_and(is_output) || module.producer::<Scratch>(value).is_some()
}

fn load_all(data: &[u8], element_size: usize, offsets: &mut [u64]) {
    match element_size {
        1 => load::<1>(data, offsets),
        2 => load::<2>(data, offsets),
        4 => load::<4>(data, offsets),
        _ => load::<8>(data, offsets),
    }
}

/// Replaces each offset with the element there, or with zero if it is [`SKIPPED`].
fn load<const SIZE: usize>(data: &[u8], offsets: &mut [u64]) {
    let (elements, _) = data.as_chunks::<SIZE>();
    for lane in offsets {
        let mut bytes = [0; 8];
        bytes[..SIZE].copy_from_slice(elements.get(*lane as usize).unwrap_or(&[0; SIZE]));
        *lane = u64::from_le_bytes(bytes);
    }
}

define_op! {
    /// Sets one element of an output of the nest around it, or of scratch.
    ///
    /// With the attribute `rt.may_repeat`, several points may set one element. It then gets the
    /// value of one of them.
    pub struct Write = "tloop.write" [] {
        operands {
            /// The element.
            value: Value,
            /// One of the nest's outputs, or a `tloop.scratch`.
            output: Value,
            /// The values that the expressions call `$0`, `$1` and so on.
            variables: Vec<Value>,
        }
        attributes {
            /// The index along each axis.
            map: Vec<Expr>,
        }
    }
}

/// Whether the `tloop.write` `op` may set an element more than once.
pub fn may_repeat(module: &Module, op: Op) -> bool {
    module.attribute(op, Write::MAY_REPEAT).is_some()
}

impl Write {
    /// The attribute that [`may_repeat`] looks for.
    pub const MAY_REPEAT: &'static str = "rt.may_repeat";

    /// Writes `value` to `output` at `indices`, which are over values.
    pub fn new(value: Value, output: Value, indices: &[Expr]) -> Write {
        let (variables, map) = to_stored(indices);
        Write { value, output, variables, map }
    }

    /// The index along each axis, over values.
    pub fn indices(&self) -> Vec<Expr> {
        from_stored(&self.variables, &self.map)
    }
}

impl Definition for Write {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_no_results(module, op)?;
        verify_access(module, op, self.output, &self.variables, &self.map)?;
        if !is_memory(module, op, self.output) {
            return Err(invalid(
                module,
                op,
                "only an output of the nest, or scratch, can be written",
            ));
        }
        let (found, expected) = (module.ty(self.value), scalar_type(module.ty(self.output)));
        if found != expected {
            return Err(invalid(module, op, format!("the output holds {expected}, not {found}")));
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let size = frame.module().ty(self.output).dtype().map_or(1, |dtype| dtype.size());
        let buffer = frame.buffer(self.output)?;
        let mut offsets = offsets(frame, buffer.shape(), &self.variables, &self.map)?;
        let skip = |offset, is_active| if is_active != 0 { offset } else { SKIPPED };
        lanes::update(&mut offsets, &active_lanes(frame)?, skip);
        let values = frame.lanes(self.value)?;
        for (position, &offset) in offsets.iter().enumerate().filter(|(_, at)| **at != SKIPPED) {
            let element = lanes::lane(values, position).to_le_bytes();
            let start = offset as usize * size;
            let written =
                buffer.write(start..start + size, |to| to.copy_from_slice(&element[..size]));
            written.map_err(|why| frame.error(why))?;
        }
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let value = parser.operand()?;
        parser.expect(",")?;
        let (output, indices) = parse_access(parser)?;
        let attributes = parser.optional_dictionary()?;
        Ok(OpState { attributes, ..Write::new(value, output, &indices).into_state(&[]) })
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.text(" ");
        printer.value(self.value);
        printer.text(",");
        print_access(printer, self.output, &self.indices());
    }
}

define_op! {
    /// The value of an index expression, for use as data: `%k = tloop.index 2*%i + N`.
    pub struct Index = "tloop.index" [PURE] {
        operands {
            /// The values that the expression calls `$0`, `$1` and so on.
            variables: Vec<Value>,
        }
        attributes {
            /// The one expression.
            map: Vec<Expr>,
        }
    }
}

impl Index {
    /// The value of `expr`, which is over values.
    pub fn new(expr: Expr) -> Index {
        let (variables, map) = to_stored(&[expr]);
        Index { variables, map }
    }

    /// The expression, over values.
    pub fn expr(&self) -> Expr {
        from_stored(&self.variables, &self.map).first().copied().unwrap_or(Expr::UNKNOWN)
    }
}

impl Definition for Index {
    fn infer(&self, _cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(vec![Type::index()])
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_in_nest(module, op)?;
        if self.map.len() != 1 {
            return Err(invalid(module, op, "`map` must hold one expression"));
        }
        verify_stored(module, op, &self.variables, &self.map)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        frame.finish(Datum::Lanes(lanes::evaluate(frame, self.map[0], &self.variables)?))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let state = Index::new(parser.expr()?).into_state(&[Type::index()]);
        Ok(OpState { attributes: parser.optional_dictionary()?, ..state })
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.text(" ");
        printer.expr(self.expr());
        printer.optional_dictionary(printer.module().attributes(printer.op()));
    }
}

pub(super) fn verify_in_nest(module: &Module, op: Op) -> Result<()> {
    if module.ancestors(op).any(|outer| module.is::<Nest>(outer)) {
        Ok(())
    } else {
        Err(invalid(module, op, "it must be inside a `tloop.nest`"))
    }
}

fn verify_access(
    module: &Module,
    op: Op,
    tensor: Value,
    variables: &[Value],
    map: &[Expr],
) -> Result<()> {
    verify_in_nest(module, op)?;
    let ty = module.ty(tensor);
    let Some(shape) = ty.shape().filter(|_| ty.is_tensor() && ty.dtype().is_some()) else {
        return Err(invalid(module, op, format!("{ty} is not a ranked tensor of numbers")));
    };
    if shape.len() != map.len() {
        let problem = format!("a {ty} takes {} indices, not {}", shape.len(), map.len());
        return Err(invalid(module, op, problem));
    }
    verify_stored(module, op, &[], shape)?;
    verify_stored(module, op, variables, map)
}

/// The offset of a lane that touches nothing.
const SKIPPED: u64 = u64::MAX;

/// The row-major offset of each lane. It is an error for an active lane to be out of range.
fn offsets(frame: &Frame, shape: &[usize], variables: &[Value], map: &[Expr]) -> Result<Lanes> {
    let mut offsets: Lanes = smallvec![0];
    for (&expr, &extent) in map.iter().zip(shape) {
        let step = |offset: u64, index: u64| {
            if offset != SKIPPED && index < extent as u64 {
                offset * extent as u64 + index
            } else {
                SKIPPED
            }
        };
        lanes::update(&mut offsets, &lanes::evaluate(frame, expr, variables)?, step);
    }
    if offsets.contains(&SKIPPED) {
        let mut faults = active_lanes(frame)?;
        lanes::update(&mut faults, &offsets, |is_active, at| is_active & u64::from(at == SKIPPED));
        if faults.contains(&1) {
            return Err(frame.error(format!("an index is outside a tensor of shape {shape:?}")));
        }
    }
    Ok(offsets)
}

fn parse_access(parser: &mut dyn OpParser) -> Result<(Value, Vec<Expr>)> {
    Ok((parser.operand()?, parser.delimited("[", "]", |parser| parser.expr())?))
}

fn print_access(printer: &mut dyn OpPrinter<'_>, tensor: Value, indices: &[Expr]) {
    printer.text(" ");
    printer.value(tensor);
    printer.text("[");
    printer.separated(indices, |printer, &index| printer.expr(index));
    printer.text("]");
    printer.optional_dictionary(printer.module().attributes(printer.op()));
}
