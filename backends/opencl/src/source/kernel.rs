//! One kernel: its parameters, and a statement for each op.

use rt_dialects::{arith, cf, vector};
use rt_ir::{Block, FloatKind, Module, Op, Result, Traits, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::code::{Code, Scalar, Ty};
use super::helpers::Helpers;
use super::indices::fit_in_int;
use super::{Kernel, convert, float, integer};
use crate::illegal;
use crate::launch::ops_behind;

/// The lanes that a vector of OpenCL can have; one lane is a scalar.
const WIDTHS: [usize; 5] = [1, 2, 4, 8, 16];
/// An expression that is used once is written where it is used, unless it is longer than this.
const MAX_INLINE_LENGTH: usize = 56;

pub struct Writer<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub helpers: &'a mut Helpers,
    /// Whether indices are `int`, and not `long`.
    has_narrow_indices: bool,
    emulates_f64: bool,
    /// The expression for each value.
    pub values: FxHashMap<Value, Code>,
    /// The statement for a barrier.
    pub barrier: &'static str,
    text: String,
    depth: usize,
    variables: usize,
}

impl<'a> Writer<'a> {
    pub fn kernel(
        module: &Module,
        kernel: &Kernel,
        emulates_f64: bool,
        helpers: &mut Helpers,
    ) -> Result<String> {
        let mut writer = Writer {
            module,
            kernel,
            helpers,
            has_narrow_indices: fit_in_int(module, kernel),
            emulates_f64,
            values: FxHashMap::default(),
            barrier: "barrier(CLK_LOCAL_MEM_FENCE);",
            text: String::new(),
            depth: 1,
            variables: 0,
        };
        let block = module.entry_block(module.regions(kernel.function)[0]);
        let parameters = writer.parameters(kernel.function, block)?;
        let is_read_back = |&it: &Value| writer.is_written(it) && writer.is_read(it);
        if module.arguments(block).iter().any(is_read_back) {
            writer.barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
        }

        // The ops that only count the groups are the host's.
        let inner = module.walk(kernel.op);
        let used = inner[1..].iter().flat_map(|&op| module.operands(op)).copied();
        writer.launch_arguments()?;
        for op in ops_behind(module, kernel.op, used) {
            let code = writer.expression(op)?;
            writer.define(op, code);
        }
        writer.block(module.entry_block(kernel.launch.body))?;

        let mut header = "__kernel ".to_owned();
        if kernel.has_fixed_groups {
            let [x, y, z] = kernel.launch.group_sizes(module);
            header += &format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n");
        }
        let (name, body) = (&kernel.name, writer.text);
        Ok(format!("{header}void {name}({}) {{\n{body}}}\n", parameters.join(",")))
    }

    fn parameters(&mut self, function: Op, block: Block) -> Result<Vec<String>> {
        let mut declared = Vec::new();
        for (position, &parameter) in self.module.arguments(block).iter().enumerate() {
            let ty = self.module.ty(parameter);
            // The runtime passes 64 bits. Indices are only narrower if the kernel uses no size.
            let index = Ty { scalar: Scalar::Signed(64), width: 1 };
            let (declaration, name, ty) = match (ty.kind(), self.stored(ty)) {
                (TypeKind::Index, _) => (format!("const {index} "), "size", index),
                (TypeKind::MemRef { .. }, Some(element)) => {
                    // A buffer that is updated in place is passed once, so no two overlap.
                    let (qualifier, name) =
                        if self.is_written(parameter) { ("", "out") } else { ("const ", "in") };
                    (format!("__global {qualifier}{element} *restrict "), name, element)
                }
                _ => {
                    return Err(illegal(
                        self.module,
                        function,
                        format!("a kernel cannot take a {ty}"),
                    ));
                }
            };
            declared.push(format!("\n    {declaration}{name}{position}"));
            self.values.insert(parameter, Code::atom(format!("{name}{position}"), ty));
        }
        Ok(declared)
    }

    /// Writes every op of `block` but its terminator.
    pub fn block(&mut self, block: Block) -> Result<()> {
        let (module, runs) = (self.module, self.load_runs(block));
        for op in module.ops(block).filter(|&op| !module.has_traits(op, Traits::TERMINATOR)) {
            if let Some(run) = runs.get(&op) {
                run.iter().for_each(|run| self.load_run(run));
            } else if !(self.control(op)? || self.group_op(op)? || self.access(op)?) {
                let code = self.expression(op)?;
                self.define(op, code);
            }
        }
        Ok(())
    }

    fn expression(&mut self, op: Op) -> Result<Code> {
        let module = self.module;
        if module.is::<cf::Assert>(op) {
            return Err(illegal(module, op, "this needs a check as it runs, and a kernel cannot report one")
                .with_help("an access in a vector text is checked unless it can be proved; make a library from the tloop stage"));
        }
        let no_rule = || illegal(module, op, "a kernel cannot hold this op");
        let (dialect, name) = module.op_name(op).split_once('.').ok_or_else(no_rule)?;
        if module.kind(op).info().is_none() || module.results(op).len() != 1 {
            return Err(no_rule());
        }
        let to = self.ty(op, module.result(op))?;
        let operands: Vec<_> = module.operands(op).iter().map(|&it| self.get(it)).collect();
        let code = match (dialect, name, &operands[..]) {
            ("vector", ..) => self.lanes(op, &operands, to),
            ("arith", "constant", _) => self.constant(op, to),
            ("arith", "select", [_, on_true, on_false]) => {
                Some(self.condition(module.operands(op)[0]).select(on_true, on_false))
            }
            ("arith", "cmpi", [a, b]) => {
                module.view::<arith::CmpI>(op).map(|it| integer::compare(it.predicate, a, b))
            }
            ("arith", "cmpf", [a, b]) => module
                .view::<arith::CmpF>(op)
                .map(|it| float::compare(self.helpers, it.predicate, a, b)),
            ("arith" | "math", _, [first, ..]) => convert::apply(self.helpers, name, first, to)
                .or_else(|| self.arithmetic(name, &operands)),
            _ => None,
        };
        if self.helpers.needs_f64 {
            self.helpers.f64_use.get_or_insert(module.location(op));
        }
        code.ok_or_else(no_rule)
    }

    /// The op `name` of `arith` or `math`, whose result has the type of its operands.
    pub fn arithmetic(&mut self, name: &str, operands: &[Code]) -> Option<Code> {
        let apply = if operands[0].ty.is_float() { float::apply } else { integer::apply };
        apply(self.helpers, name, operands)
    }

    fn constant(&self, op: Op, ty: Ty) -> Option<Code> {
        let lanes = self.module.view::<arith::Constant>(op)?.lanes()?;
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return Some(Code::constant(lanes[0], ty));
        }
        Some(Code::vector(lanes.iter().map(|&lane| Code::constant(lane, ty.element())).collect()))
    }

    /// Records that `code` is the result of the pure op `op`.
    fn define(&mut self, op: Op, code: Code) {
        let (module, result) = (self.module, self.module.result(op));
        let is_used_nearby = module.single_use(result).is_some_and(|user| {
            module.parent_block(user.op) == module.parent_block(op)
                && !self.is_free(user.op)
                && (module.has_traits(user.op, Traits::TERMINATOR)
                    || code.text.len() <= MAX_INLINE_LENGTH)
        });
        let code = if is_used_nearby || self.is_free(op) { code } else { self.name(code) };
        self.values.insert(result, code);
    }

    /// Whether `op` costs nothing, so that it is written out at each of its uses.
    fn is_free(&self, op: Op) -> bool {
        let module = self.module;
        let is_displacement = |sum: arith::AddI| {
            module.ty(sum.rhs) == Type::index()
                && module.producer::<arith::Constant>(sum.rhs).is_some()
        };
        module.is::<arith::Constant>(op)
            || module.is::<vector::Broadcast>(op)
            || module.view(op).is_some_and(is_displacement)
    }

    pub fn get(&self, value: Value) -> Code {
        self.values[&value].clone()
    }

    /// The bool or mask `value`; a scalar if all its lanes are sure to agree.
    pub fn condition(&self, value: Value) -> Code {
        let uniform = self.module.producer::<vector::Broadcast>(value).map(|it| it.source);
        self.get(uniform.unwrap_or(value))
    }

    /// Computes `code` here, into a constant.
    pub fn name(&mut self, code: Code) -> Code {
        let name = self.fresh("t", code.ty);
        self.line(format!("const {} {name} = {code};", code.ty));
        name
    }

    /// A variable that has not been declared yet.
    pub fn fresh(&mut self, stem: &str, ty: Ty) -> Code {
        self.variables += 1;
        Code::atom(format!("{stem}{}", self.variables - 1), ty)
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.depth -= usize::from(text.starts_with('}'));
        self.text += &format!("{}{text}\n", "  ".repeat(self.depth));
        self.depth += usize::from(text.ends_with('{'));
    }

    /// The type of `value`, which `op` defines or uses.
    pub fn ty(&self, op: Op, value: Value) -> Result<Ty> {
        let ty = self.module.ty(value);
        let refuse = |why: String| illegal(self.module, op, why);
        let unknown = || refuse(format!("a kernel cannot compute with {ty}"));
        let scalar = self.scalar(ty.element()).ok_or_else(unknown)?;
        let lanes = match (ty.kind(), ty.static_shape().as_deref()) {
            (TypeKind::Vector { .. }, Some(&[lanes])) => lanes,
            _ if ty == ty.element() => return Ok(Ty { scalar, width: 1 }),
            _ => return Err(unknown()),
        };
        if !WIDTHS.contains(&lanes) {
            let help = "each work-item must get 1, 2, 4, 8 or 16 lanes";
            return Err(refuse(format!("OpenCL has no vector of {lanes} lanes")).with_help(help));
        }
        Ok(Ty { scalar, width: lanes })
    }

    /// The element of `memref`, if that is one row of something that memory can hold.
    pub fn stored(&self, memref: Type) -> Option<Ty> {
        match (self.scalar(memref.element())?, memref.shape()?) {
            (Scalar::Bool | Scalar::Signed(_), _) => None,
            (scalar, [_]) => Some(Ty { scalar, width: 1 }),
            _ => None,
        }
    }

    pub fn index_type(&self) -> Ty {
        Ty { scalar: Scalar::Signed(if self.has_narrow_indices { 32 } else { 64 }), width: 1 }
    }

    fn scalar(&self, element: Type) -> Option<Scalar> {
        Some(match *element.kind() {
            TypeKind::Index => self.index_type().scalar,
            TypeKind::Integer { width: 1, .. } => Scalar::Bool,
            TypeKind::Integer { width: width @ (8 | 16 | 32 | 64), .. } => Scalar::Unsigned(width),
            TypeKind::Float(FloatKind::F16) => Scalar::F16,
            TypeKind::Float(FloatKind::BF16) => Scalar::BF16,
            TypeKind::Float(FloatKind::F32) => Scalar::F32,
            TypeKind::Float(FloatKind::F64) if self.emulates_f64 => Scalar::SoftF64,
            TypeKind::Float(FloatKind::F64) => Scalar::F64,
            _ => return None,
        })
    }
}
