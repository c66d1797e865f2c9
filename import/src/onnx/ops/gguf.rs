//! `DequantizePacked`: GGUF's blocks, rearranged into the codes and scales of `graph.dequantize`.

use rt_dialects::graph::{Dequantize, Encoding};
use rt_ir::Value;
use rt_runtime::{Blob, DType, Tensor};

use super::{Operator, op};
use crate::builder::Builder;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid, list, unsupported};

pub const OPERATORS: &[Operator] =
    &[op("DequantizePacked", 1, dequantize_packed).with("format output_dtype shape").limits(
        "bytes that are not constant, the IQ formats of under 4 bits, NVFP4, Q1_0, Q2_0 and TQ1_0",
    )];

/// How a stored block holds its elements. Each run of them has a scale, and perhaps an offset.
struct Format {
    name: &'static str,
    /// The elements and the bytes of a block, and the elements of a run.
    sizes: [usize; 3],
    /// The narrowest that holds the codes.
    encoding: Encoding,
    zero_point: i64,
    /// Each takes a block, and the number of an element or of a run.
    code: fn(&[u8], usize) -> u8,
    scale: fn(&[u8], usize) -> f32,
    offset: Option<fn(&[u8], usize) -> f32>,
}

/// What the codes of IQ4_NL and IQ4_XS stand for.
const NON_LINEAR: [i8; 16] =
    [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

const Q4_0: Format = Format {
    name: "gguf:q4_0",
    sizes: [32, 18, 32],
    encoding: Encoding::U4,
    zero_point: 8,
    code: |block, at| field(&block[2..], 4, 16, at),
    scale: |block, _| half(block, 0),
    offset: None,
};
const Q4_1: Format = Format {
    name: "gguf:q4_1",
    sizes: [32, 20, 32],
    zero_point: 0,
    code: |block, at| field(&block[4..], 4, 16, at),
    offset: Some(|block, _| half(block, 2)),
    ..Q4_0
};
const Q8_0: Format = Format {
    name: "gguf:q8_0",
    sizes: [32, 34, 32],
    encoding: Encoding::I8,
    zero_point: 0,
    code: |block, at| block[2 + at],
    ..Q4_0
};
const Q4_K: Format = Format {
    name: "gguf:q4_k",
    sizes: [256, 144, 32],
    encoding: Encoding::U4,
    zero_point: 0,
    code: |block, at| field(&block[16..], 4, 32, at),
    scale: |block, run| half(block, 0) * six_bits(&block[4..], 0, run),
    offset: Some(|block, run| -half(block, 2) * six_bits(&block[4..], 1, run)),
};

const FORMATS: &[Format] = &[
    Q4_0,
    Q4_1,
    Format {
        name: "gguf:q5_0",
        sizes: [32, 22, 32],
        encoding: Encoding::U8,
        zero_point: 16,
        code: |block, at| field(&block[6..], 4, 16, at) | field(&block[2..], 1, 1, at) << 4,
        ..Q4_0
    },
    Format {
        name: "gguf:q5_1",
        sizes: [32, 24, 32],
        encoding: Encoding::U8,
        code: |block, at| field(&block[8..], 4, 16, at) | field(&block[4..], 1, 1, at) << 4,
        ..Q4_1
    },
    Q8_0,
    Format { name: "gguf:q8_1", sizes: [32, 36, 32], code: |block, at| block[4 + at], ..Q8_0 },
    Format {
        name: "gguf:q2_k",
        sizes: [256, 84, 16],
        encoding: Encoding::U2,
        zero_point: 0,
        code: |block, at| field(&block[16..], 2, 32, at),
        scale: |block, run| half(block, 80) * f32::from(block[run] & 15),
        offset: Some(|block, run| -half(block, 82) * f32::from(block[run] >> 4)),
    },
    Format {
        name: "gguf:q3_k",
        sizes: [256, 110, 16],
        zero_point: 4,
        code: |block, at| field(&block[32..], 2, 32, at) | field(block, 1, 32, at) << 2,
        scale: |block, run| {
            let steps = field(&block[96..], 4, 8, run) | field(&block[104..], 2, 4, run) << 4;
            half(block, 108) * (f32::from(steps) - 32.0)
        },
        ..Q4_0
    },
    Q4_K,
    Format {
        name: "gguf:q5_k",
        sizes: [256, 176, 32],
        encoding: Encoding::U8,
        code: |block, at| field(&block[48..], 4, 32, at) | field(&block[16..], 1, 32, at) << 4,
        ..Q4_K
    },
    Format {
        name: "gguf:q6_k",
        sizes: [256, 210, 16],
        encoding: Encoding::U8,
        zero_point: 32,
        code: |block, at| field(block, 4, 64, at) | field(&block[128..], 2, 32, at) << 4,
        scale: |block, run| half(block, 208) * f32::from(block[192 + run].cast_signed()),
        offset: None,
    },
    Format {
        name: "gguf:q8_k",
        sizes: [256, 292, 256],
        code: |block, at| block[4 + at],
        scale: |block, _| f32::from_le_bytes([block[0], block[1], block[2], block[3]]),
        ..Q8_0
    },
    Format {
        name: "gguf:iq4_nl",
        sizes: [32, 18, 32],
        code: |block, at| NON_LINEAR[usize::from(field(&block[2..], 4, 16, at))].cast_unsigned(),
        ..Q8_0
    },
    Format {
        name: "gguf:iq4_xs",
        sizes: [256, 136, 32],
        code: |block, at| NON_LINEAR[usize::from(field(&block[8..], 4, 16, at))].cast_unsigned(),
        scale: |block, run| {
            let steps = field(&block[4..], 4, 1, run) | field(&block[2..], 2, 1, run) << 4;
            half(block, 0) * (f32::from(steps) - 32.0)
        },
        ..Q8_0
    },
    Format {
        name: "gguf:tq2_0",
        sizes: [256, 66, 256],
        encoding: Encoding::U2,
        zero_point: 1,
        code: |block, at| field(block, 2, 32, at),
        scale: |block, _| half(block, 64),
        offset: None,
    },
    Format {
        name: "gguf:mxfp4",
        sizes: [32, 17, 32],
        // The codes are doubled and the scale halved, since the largest scale would overflow.
        code: |block, at| {
            ((2.0 * Encoding::E2M1.value(field(&block[1..], 4, 16, at))) as i8).cast_unsigned()
        },
        scale: |block, _| 2f64.powi(i32::from(block[0]) - 128) as f32,
        ..Q8_0
    },
];

/// Field number `at` of so many `bits`, where `run` neighbouring bytes give their lowest fields
/// first, and then their next.
fn field(bytes: &[u8], bits: usize, run: usize, at: usize) -> u8 {
    let per_byte = 8 / bits;
    let byte = bytes[at / (run * per_byte) * run + at % run];
    (byte >> (at / run % per_byte * bits)) & ((1 << bits) - 1)
}

/// Number `run` of the first or the second `list` of eight 6-bit numbers, which share 12 bytes.
fn six_bits(bytes: &[u8], list: usize, run: usize) -> f32 {
    let shared = bytes[4 * list + run % 4];
    if run < 4 {
        return f32::from(shared & 63);
    }
    f32::from(field(&bytes[8..], 4, 4, 4 * list + run - 4) | (shared >> 6) << 4)
}

fn half(bytes: &[u8], start: usize) -> f32 {
    half::f16::from_le_bytes([bytes[start], bytes[start + 1]]).to_f32()
}

fn dequantize_packed(b: &mut Builder, node: &Node) -> Result<Value> {
    let name: &str = node.require("format")?;
    let names = || FORMATS.iter().map(|format| format.name);
    let format = FORMATS.iter().find(|format| format.name == name).ok_or_else(|| {
        unsupported(format!("it has the format `{name}`"))
            .help(format!("the formats are {}", list(names())))
    })?;
    let [elements, bytes, run] = format.sizes;
    let data = b.known_tensor(node.input(0)?, "its bytes")?;
    let stated: Vec<i64> = node.require("shape")?;
    let shape: Vec<usize> = stated.iter().map_while(|&extent| extent.try_into().ok()).collect();
    let count = shape.iter().try_fold(1, |count: usize, &extent| count.checked_mul(extent));
    let fits = data.dtype() == DType::U8
        && shape.len() == stated.len()
        && shape.last().is_some_and(|length| length % elements == 0)
        && count.and_then(|count| (count / elements).checked_mul(bytes))
            == Some(data.element_count());
    let Some((length, outer)) = shape.split_last().filter(|_| fits) else {
        let (dtype, count) = (data.dtype(), data.element_count());
        return Err(invalid(format!(
            "its {count} of {dtype} are not `{name}` of shape {stated:?}"
        )));
    };

    let (blocks, each_run) = (data.data().chunks_exact(bytes), [outer, &[length / run]].concat());
    let (bits, per_byte) = (format.encoding.bits() as usize, format.encoding.per_byte() as usize);
    let packed = Blob::filled(blocks.len() * elements / per_byte, |packed| {
        for (block, packed) in blocks.clone().zip(packed.chunks_mut(elements / per_byte)) {
            for at in 0..elements {
                packed[at / per_byte] |= (format.code)(block, at) << (at % per_byte * bits);
            }
        }
    });
    let codes = Tensor::new(DType::U8, [&each_run[..], &[run / per_byte]].concat(), packed);
    let codes = b.constant(codes.expect("the codes fill the shape"));
    let mut parameters = |read: fn(&[u8], usize) -> f32| {
        let all =
            blocks.clone().flat_map(|block| (0..elements / run).map(move |run| read(block, run)));
        b.constant(Tensor::from_elements(&each_run, &all.collect::<Vec<_>>()))
    };
    let (scales, offsets) = (parameters(format.scale), format.offset.map(parameters));
    let zero_points = b.value(format.zero_point, DType::U8);
    let reals =
        b.emit(Dequantize { codes, scales, zero_points, offsets, encoding: format.encoding });
    Ok(b.cast(reals, node.dtype("output_dtype")?.unwrap_or(DType::F32)))
}
