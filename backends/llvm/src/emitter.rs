//! LLVM instructions on operands that may be scalars or vectors.
//!
//! inkwell gives scalars and vectors different Rust types, and makes every call fallible. Our ops
//! treat the two alike, and verified IR gives LLVM nothing to refuse, so this layer hides both.

use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::core::{LLVMBuildFreeze, LLVMBuildGEP2};
use inkwell::module::Module;
use inkwell::types::{AsTypeRef, BasicType, BasicTypeEnum, FunctionType, VectorType};
use inkwell::values::{
    AsValueRef, BasicMetadataValueEnum, BasicValue, BasicValueEnum, CallSiteValue, FunctionValue,
    InstructionOpcode as Opcode, PointerValue,
};
use inkwell::{AddressSpace, FloatPredicate, IntPredicate};

use super::lines::LineTable;

pub(super) type Val<'c> = BasicValueEnum<'c>;
pub(super) type Ty<'c> = BasicTypeEnum<'c>;

/// Appends instructions to one LLVM module.
pub(super) struct Emitter<'c> {
    pub context: &'c Context,
    pub module: Module<'c>,
    pub builder: Builder<'c>,
    pub line_table: Option<LineTable<'c>>,
}

/// Unwraps what inkwell's builder returns.
pub(super) fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the builder has a position, and verified IR has matching types")
}

/// The lane count of a vector type, or `None` for a scalar.
pub(super) fn lanes(ty: Ty<'_>) -> Option<u32> {
    if ty.is_vector_type() { Some(ty.into_vector_type().get_size()) } else { None }
}

pub(super) fn element(ty: Ty<'_>) -> Ty<'_> {
    match ty {
        Ty::VectorType(vector) => vector.get_element_type(),
        scalar => scalar,
    }
}

/// `element` as a scalar, or as a vector of `lanes`.
pub(super) fn with_lanes(element: Ty<'_>, lanes: Option<u32>) -> Ty<'_> {
    match (element, lanes) {
        (Ty::IntType(int), Some(lanes)) => int.vec_type(lanes).into(),
        (Ty::FloatType(float), Some(lanes)) => float.vec_type(lanes).into(),
        _ => element,
    }
}

/// The type with the shape of `value` and the given element.
pub(super) fn shaped_like<'c>(value: Val<'c>, element: impl BasicType<'c>) -> Ty<'c> {
    with_lanes(element.as_basic_type_enum(), lanes(value.get_type()))
}

pub(super) fn int_width(ty: Ty<'_>) -> u32 {
    element(ty).into_int_type().get_bit_width()
}

/// An integer constant in every lane of `ty`.
pub(super) fn int(ty: Ty<'_>, value: i64) -> Val<'_> {
    splat_constant(ty, element(ty).into_int_type().const_int(value as u64, true).into())
}

/// A float constant in every lane of `ty`.
pub(super) fn float(ty: Ty<'_>, value: f64) -> Val<'_> {
    splat_constant(ty, element(ty).into_float_type().const_float(value).into())
}

fn splat_constant<'c>(ty: Ty<'c>, scalar: Val<'c>) -> Val<'c> {
    match lanes(ty) {
        Some(lanes) => VectorType::const_vector(&vec![scalar; lanes as usize]).into(),
        None => scalar,
    }
}

impl<'c> Emitter<'c> {
    pub fn new(context: &'c Context, name: &str) -> Self {
        let (module, builder) = (context.create_module(name), context.create_builder());
        Emitter { context, module, builder, line_table: None }
    }

    pub fn i32(&self) -> Ty<'c> {
        self.context.i32_type().into()
    }

    pub fn i64(&self) -> Ty<'c> {
        self.context.i64_type().into()
    }

    pub fn ptr(&self) -> Ty<'c> {
        self.context.ptr_type(AddressSpace::default()).into()
    }

    pub fn index(&self, value: i64) -> Val<'c> {
        int(self.i64(), value)
    }

    pub fn binary(&self, opcode: Opcode, lhs: Val<'c>, rhs: Val<'c>) -> Val<'c> {
        built(self.builder.build_binop(opcode, lhs, rhs, ""))
    }

    /// An addition, subtraction, multiplication or shift that is known not to overflow.
    pub fn binary_nsw(&self, opcode: Opcode, lhs: Val<'c>, rhs: Val<'c>) -> Val<'c> {
        let result = self.binary(opcode, lhs, rhs);
        if let Some(instruction) = result.as_instruction_value() {
            instruction.set_no_signed_wrap_flag(true).expect("the opcode can wrap");
        }
        result
    }

    pub fn cast(&self, opcode: Opcode, value: Val<'c>, to: Ty<'c>) -> Val<'c> {
        built(self.builder.build_cast(opcode, value, to, ""))
    }

    /// Truncates an integer to `to`, or extends it with the opcode `extend`.
    pub fn resize(&self, extend: Opcode, value: Val<'c>, to: Ty<'c>) -> Val<'c> {
        let narrows = int_width(to) < int_width(value.get_type());
        self.cast(if narrows { Opcode::Trunc } else { extend }, value, to)
    }

    pub fn negate(&self, value: Val<'c>) -> Val<'c> {
        match value {
            Val::VectorValue(vector) => built(self.builder.build_float_neg(vector, "")).into(),
            _ => built(self.builder.build_float_neg(value.into_float_value(), "")).into(),
        }
    }

    pub fn compare_ints(&self, predicate: IntPredicate, lhs: Val<'c>, rhs: Val<'c>) -> Val<'c> {
        let builder = &self.builder;
        if let (Val::VectorValue(lhs), Val::VectorValue(rhs)) = (lhs, rhs) {
            return built(builder.build_int_compare(predicate, lhs, rhs, "")).into();
        }
        let (lhs, rhs) = (lhs.into_int_value(), rhs.into_int_value());
        built(builder.build_int_compare(predicate, lhs, rhs, "")).into()
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, lhs: Val<'c>, rhs: Val<'c>) -> Val<'c> {
        let builder = &self.builder;
        if let (Val::VectorValue(lhs), Val::VectorValue(rhs)) = (lhs, rhs) {
            return built(builder.build_float_compare(predicate, lhs, rhs, "")).into();
        }
        let (lhs, rhs) = (lhs.into_float_value(), rhs.into_float_value());
        built(builder.build_float_compare(predicate, lhs, rhs, "")).into()
    }

    pub fn select(&self, condition: Val<'c>, on_true: Val<'c>, on_false: Val<'c>) -> Val<'c> {
        built(match condition {
            Val::VectorValue(mask) => self.builder.build_select(mask, on_true, on_false, ""),
            _ => self.builder.build_select(condition.into_int_value(), on_true, on_false, ""),
        })
    }

    /// Turns poison into some fixed value, so that bad data cannot undo a later bounds check.
    pub fn freeze(&self, value: Val<'c>) -> Val<'c> {
        // SAFETY: inkwell lacks this instruction. The builder and value are live, and the result
        // has the value's own type.
        unsafe {
            Val::new(LLVMBuildFreeze(self.builder.as_mut_ptr(), value.as_value_ref(), c"".as_ptr()))
        }
    }

    pub fn extract(&self, vector: Val<'c>, lane: Val<'c>) -> Val<'c> {
        let (vector, lane) = (vector.into_vector_value(), lane.into_int_value());
        built(self.builder.build_extract_element(vector, lane, ""))
    }

    pub fn insert(&self, vector: Val<'c>, lane: Val<'c>, scalar: Val<'c>) -> Val<'c> {
        let (vector, lane) = (vector.into_vector_value(), lane.into_int_value());
        built(self.builder.build_insert_element(vector, scalar, lane, "")).into()
    }

    /// Picks lanes from `lhs` followed by `rhs`. A negative position is a lane nobody reads.
    pub fn shuffle(
        &self,
        lhs: Val<'c>,
        rhs: Val<'c>,
        positions: impl IntoIterator<Item = i64>,
    ) -> Val<'c> {
        let lane = |position| match position {
            0.. => int(self.i32(), position),
            _ => self.context.i32_type().get_poison().into(),
        };
        let mask = VectorType::const_vector(&positions.into_iter().map(lane).collect::<Vec<_>>());
        let (lhs, rhs) = (lhs.into_vector_value(), rhs.into_vector_value());
        built(self.builder.build_shuffle_vector(lhs, rhs, mask, "")).into()
    }

    pub fn splat(&self, scalar: Val<'c>, lanes: u32) -> Val<'c> {
        let poison =
            with_lanes(scalar.get_type(), Some(lanes)).into_vector_type().get_poison().into();
        let first = self.insert(poison, self.index(0), scalar);
        self.shuffle(first, poison, (0..lanes).map(|_| 0))
    }

    /// The address of element `index` of an array at `base`. It may lie outside the array.
    pub fn offset(
        &self,
        element: Ty<'c>,
        base: PointerValue<'c>,
        index: Val<'c>,
    ) -> PointerValue<'c> {
        // SAFETY: inkwell's demand is that the indices suit the type, and one index suits any.
        built(unsafe { self.builder.build_gep(element, base, &[index.into_int_value()], "") })
    }

    /// As [`Self::offset`], for an element that is known to exist.
    pub fn offset_in_bounds(
        &self,
        element: Ty<'c>,
        base: PointerValue<'c>,
        index: Val<'c>,
    ) -> PointerValue<'c> {
        // SAFETY: as in `offset`.
        built(unsafe {
            self.builder.build_in_bounds_gep(element, base, &[index.into_int_value()], "")
        })
    }

    /// A vector of addresses: one [`Self::offset`] for each lane of `indices`.
    pub fn offsets(&self, element: Ty<'c>, base: PointerValue<'c>, indices: Val<'c>) -> Val<'c> {
        let (builder, mut indices) = (self.builder.as_mut_ptr(), [indices.as_value_ref()]);
        // SAFETY: inkwell takes only scalar indices. All of these are live, and there is one index.
        unsafe {
            Val::new(LLVMBuildGEP2(
                builder,
                element.as_type_ref(),
                base.as_value_ref(),
                indices.as_mut_ptr(),
                1,
                c"".as_ptr(),
            ))
        }
    }

    /// The address of the field that is `offset` bytes into a struct.
    pub fn at_byte(&self, base: PointerValue<'c>, offset: usize) -> PointerValue<'c> {
        self.offset_in_bounds(self.context.i8_type().into(), base, self.index(offset as i64))
    }

    pub fn load(&self, ty: Ty<'c>, address: PointerValue<'c>, alignment: u32) -> Val<'c> {
        let value = built(self.builder.build_load(ty, address, ""));
        let instruction = value.as_instruction_value().expect("a load is an instruction");
        instruction.set_alignment(alignment).expect("the alignment is a power of two");
        value
    }

    pub fn store(&self, value: Val<'c>, address: PointerValue<'c>, alignment: u32) {
        let instruction = built(self.builder.build_store(address, value));
        instruction.set_alignment(alignment).expect("the alignment is a power of two");
    }

    pub fn call(&self, function: FunctionValue<'c>, arguments: &[Val<'c>]) -> CallSiteValue<'c> {
        built(self.builder.build_call(function, &call_arguments(arguments), ""))
    }

    pub fn call_pointer(
        &self,
        ty: FunctionType<'c>,
        callee: Val<'c>,
        arguments: &[Val<'c>],
    ) -> CallSiteValue<'c> {
        let (callee, arguments) = (callee.into_pointer_value(), call_arguments(arguments));
        built(self.builder.build_indirect_call(ty, callee, &arguments, ""))
    }

    /// Calls the intrinsic `name`, in its version for the types `overloads`.
    pub fn call_intrinsic(
        &self,
        name: &str,
        overloads: &[Ty<'c>],
        arguments: &[Val<'c>],
    ) -> CallSiteValue<'c> {
        let function =
            Intrinsic::find(name).and_then(|found| found.get_declaration(&self.module, overloads));
        self.call(function.unwrap_or_else(|| panic!("LLVM has no intrinsic {name}")), arguments)
    }

    /// Calls an intrinsic that has one version for each type of its first argument.
    pub fn intrinsic(&self, name: &str, arguments: &[Val<'c>]) -> Val<'c> {
        result_of(self.call_intrinsic(name, &[arguments[0].get_type()], arguments))
    }

    /// `a * b + c`, fused where the target can.
    pub fn multiply_add(&self, a: Val<'c>, b: Val<'c>, c: Val<'c>) -> Val<'c> {
        self.intrinsic("llvm.fmuladd", &[a, b, c])
    }

    /// Applies `scalar` to each lane of `value`, or to `value` itself if it has no lanes.
    pub fn each_lane(&self, value: Val<'c>, scalar: impl Fn(Val<'c>) -> Val<'c>) -> Val<'c> {
        let Some(lanes) = lanes(value.get_type()) else { return scalar(value) };
        (0..i64::from(lanes)).map(|lane| self.index(lane)).fold(value, |result, lane| {
            self.insert(result, lane, scalar(self.extract(value, lane)))
        })
    }

    pub fn current_block(&self) -> BasicBlock<'c> {
        self.builder.get_insert_block().expect("the builder has a position")
    }

    /// A new block at the end of the current function.
    pub fn new_block(&self, name: &str) -> BasicBlock<'c> {
        let function = self.current_block().get_parent().expect("blocks belong to functions");
        self.context.append_basic_block(function, name)
    }

    /// Continues in `block`, which moves to follow the current one so that dumps read in order.
    pub fn enter(&self, block: BasicBlock<'c>) {
        block.move_after(self.current_block()).expect("blocks belong to functions");
        self.builder.position_at_end(block);
    }

    pub fn jump(&self, block: BasicBlock<'c>) {
        built(self.builder.build_unconditional_branch(block));
    }

    pub fn branch(&self, condition: Val<'c>, on_true: BasicBlock<'c>, on_false: BasicBlock<'c>) {
        built(self.builder.build_conditional_branch(condition.into_int_value(), on_true, on_false));
    }
}

pub(super) fn result_of(call: CallSiteValue<'_>) -> Val<'_> {
    call.try_as_basic_value().expect_basic("the callee returns a value")
}

fn call_arguments<'c>(arguments: &[Val<'c>]) -> Vec<BasicMetadataValueEnum<'c>> {
    arguments.iter().map(|&argument| argument.into()).collect()
}
