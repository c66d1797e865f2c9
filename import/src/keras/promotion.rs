//! The element type in which Keras 3 combines operands, as with its TensorFlow backend.

use rt_runtime::DType;

/// The element type of an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typed {
    /// That of a tensor or an array.
    Strong(DType),
    /// A Python integer, which takes the type of any number beside it.
    Integer,
    /// A Python float, which takes the type of any float beside it.
    Float,
}

/// The narrowest type that holds all of `operands`. It has 64 bits only if one of them has.
pub fn common_type(operands: &[Typed]) -> DType {
    let strong = operands.iter().filter_map(|&operand| match operand {
        Typed::Strong(dtype) => Some(dtype),
        _ => None,
    });
    let is_wide = strong.clone().any(|dtype| dtype.size() == 8);
    let floats = strong.clone().filter(|dtype| dtype.is_float());
    if let Some(float) = floats.reduce(wider_float) {
        return float;
    }
    if operands.contains(&Typed::Float) {
        return DType::F32;
    }
    let integers = strong.filter(|&dtype| dtype != DType::Bool);
    match integers.map(Some).reduce(|a, b| wider_integer(a?, b?)) {
        Some(Some(DType::I64)) if !is_wide => DType::I32,
        Some(Some(integer)) => integer,
        Some(None) => DType::F32,
        None if operands.contains(&Typed::Integer) => DType::I32,
        None => DType::Bool,
    }
}

/// The type in which a function of floats takes elements of `dtype`.
pub fn float_type(dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_float() => dtype,
        DType::I64 | DType::U64 => DType::F64,
        _ => DType::F32,
    }
}

fn wider_float(a: DType, b: DType) -> DType {
    if a == b || a.size() > b.size() {
        a
    } else if a.size() < b.size() {
        b
    } else {
        DType::F32
    }
}

/// `None` if no integer holds both.
fn wider_integer(a: DType, b: DType) -> Option<DType> {
    if a.is_signed() == b.is_signed() {
        return Some(if a.size() > b.size() { a } else { b });
    }
    let (signed, unsigned) = if a.is_signed() { (a, b) } else { (b, a) };
    let size = signed.size().max(2 * unsigned.size());
    [DType::I16, DType::I32, DType::I64].into_iter().find(|dtype| dtype.size() == size)
}

#[cfg(test)]
mod tests {
    use DType::*;
    use Typed::*;

    use super::*;

    #[test]
    fn operands_meet_in_the_narrowest_type_that_holds_both() {
        let cases = [
            ([Strong(U8), Strong(I8)], I16),
            ([Strong(U32), Strong(I32)], I32),
            ([Strong(U32), Strong(I64)], I64),
            ([Strong(U64), Strong(I8)], F32),
            ([Strong(F16), Strong(BF16)], F32),
            ([Strong(I64), Strong(F16)], F16),
            ([Strong(U8), Integer], U8),
            ([Strong(Bool), Integer], I32),
            ([Strong(I64), Float], F32),
            ([Strong(F16), Float], F16),
        ];
        for (operands, expected) in cases {
            assert_eq!(common_type(&operands), expected, "{operands:?}");
        }
    }
}
