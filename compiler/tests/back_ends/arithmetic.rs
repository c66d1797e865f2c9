//! Every `arith` and `math` op, on every pair of awkward values.

use half::{bf16, f16};
use rt_runtime::{Blob, DType, Tensor};
use rt_test_support::{compile, interpret};

use crate::{elementwise, for_target};

/// The result's element, and the ops.
type Case = (String, String);

const INTEGERS: [DType; 4] = [DType::I8, DType::I16, DType::I32, DType::I64];
const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

#[test]
fn integer_ops() {
    for dtype in INTEGERS {
        let binary = "addi subi muli divsi divui floordivsi ceildivsi ceildivui remsi remui andi ori xori \
                      shli shrsi shrui minsi maxsi minui maxui";
        let mut cases = ops("arith", binary, "%a, %b", dtype);
        cases.extend(ops("math", "absi", "%a", dtype));
        cases.extend(ops("math", "ipowi", "%a, %b", dtype));
        cases.extend(comparisons("cmpi", "eq ne slt sle sgt sge ult ule ugt uge", dtype));
        for to in INTEGERS.into_iter().filter(|&to| to != dtype) {
            cases.extend(casts(
                if to.size() > dtype.size() { "extsi extui" } else { "trunci" },
                dtype,
                to,
            ));
        }
        FLOATS.into_iter().for_each(|to| cases.extend(casts("sitofp uitofp", dtype, to)));
        for cast in ["index_cast", "index_castui"] {
            let ops = format!(
                "%x = arith.{cast} %a : <{dtype}> to <index>\n%r = arith.{cast} %x : <index> to <i32>"
            );
            cases.push(("i32".into(), ops));
        }
        let most = i64::MAX >> (64 - 8 * dtype.size());
        let values = [
            0,
            1,
            -1,
            2,
            -2,
            3,
            -7,
            7,
            8,
            31,
            63,
            64,
            most,
            -most - 1,
            most / 3,
            0x0100_0001_0100_0001,
        ];
        agree(dtype, &values.map(|value| value as u64), &cases, 0.0);
    }
}

#[test]
fn ops_on_bools() {
    let case = |op: String| {
        let bools = "%p = arith.trunci %a : <i8> to <i1>\n%q = arith.trunci %b : <i8> to <i1>";
        (
            "i8".into(),
            format!("{bools}\n%x = arith.{op} : <i1>\n%r = arith.extsi %x : <i1> to <i8>"),
        )
    };
    let binary =
        "addi muli andi ori xori minsi maxui".split(' ').map(|name| format!("{name} %p, %q"));
    let compared = "eq ne slt ult".split(' ').map(|name| format!("cmpi {name}, %p, %q"));
    agree(DType::I8, &[0, 1, 2, 255], &binary.chain(compared).map(case).collect::<Vec<_>>(), 0.0);
}

#[test]
fn exact_float_ops() {
    for dtype in FLOATS {
        let mut cases = ops("arith", "addf subf mulf divf remf minimumf maximumf", "%a, %b", dtype);
        cases.extend(ops("arith", "negf", "%a", dtype));
        cases.extend(ops("math", "absf ceil floor trunc round roundeven sqrt", "%a", dtype));
        cases.extend(ops("math", "copysign", "%a, %b", dtype));
        let predicates = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";
        cases.extend(comparisons("cmpf", predicates, dtype));
        for to in FLOATS.into_iter().filter(|to| to.size() != dtype.size()) {
            cases.extend(casts(
                if to.size() > dtype.size() { "extf" } else { "truncf" },
                dtype,
                to,
            ));
        }
        if dtype.size() > 2 {
            cases.extend(ops("math", "fma", "%a, %b, %a", dtype));
        }
        agree(dtype, &awkward_floats(dtype), &cases, 0.0);
    }
}

#[test]
fn approximate_float_ops() {
    for (dtype, tolerance) in FLOATS.into_iter().zip([1e-3, 8e-3, 1e-6, 1e-14]) {
        let unary = "rsqrt cbrt exp exp2 expm1 log log2 log10 log1p erf sin cos tan asin acos atan \
                     sinh cosh tanh asinh acosh atanh";
        let mut cases = ops("math", unary, "%a", dtype);
        cases.extend(ops("math", "powf atan2", "%a, %b", dtype));
        // These are exact, but either zero may come of two.
        cases.extend(ops("arith", "minnumf maxnumf", "%a, %b", dtype));
        agree(dtype, &awkward_floats(dtype), &cases, tolerance);
    }
}

/// Neighbours cancel, sparse digits make ties, and the extremes overflow and underflow.
#[test]
fn f64_rounds_rightly_at_any_magnitude() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut values = vec![1, 0xf_ffff_ffff_ffff, f64::MIN_POSITIVE.to_bits(), f64::MAX.to_bits()];
    for _ in 0..46 {
        let exponent = [rng.u64(..2047), rng.u64(990..1090), rng.u64(..3)][rng.usize(..5) % 3];
        let digits = rng.u64(..1 << 52) & (u64::MAX << (rng.u32(..3) * 25));
        let value = exponent << 52 | digits;
        values.extend([value, value ^ (1 << 63) ^ (1 << rng.u32(..52))]);
    }
    let mut cases = ops("arith", "addf subf mulf divf remf", "%a, %b", DType::F64);
    cases.extend(ops("math", "sqrt ceil floor round roundeven", "%a", DType::F64));
    cases.extend(ops("math", "fma", "%a, %b, %a", DType::F64));
    cases.extend(FLOATS[..3].iter().flat_map(|&to| casts("truncf", DType::F64, to)));
    let error = "%p = arith.mulf %a, %b : <f64>\n%m = arith.negf %p : <f64>\n%r = math.fma %a, %b, %m : <f64>";
    cases.push(("f64".into(), error.into()));
    agree(DType::F64, &values, &cases, 0.0);
    agree(DType::F64, &values, &ops("math", "sin cos tan", "%a", DType::F64), 1e-15);
}

#[test]
fn floats_in_range_truncate_to_integers() {
    for dtype in FLOATS {
        let of =
            |names| INTEGERS.into_iter().flat_map(|to| casts(names, dtype, to)).collect::<Vec<_>>();
        agree(
            dtype,
            &[-128.0, -2.5, -0.5, 126.5].map(|value| bits(dtype, value)),
            &of("fptosi"),
            0.0,
        );
        agree(dtype, &[0.0, 0.75, 2.5, 255.0].map(|value| bits(dtype, value)), &of("fptoui"), 0.0);
    }
}

fn ops(dialect: &str, names: &str, operands: &str, dtype: DType) -> Vec<Case> {
    let case = |name| (dtype.to_string(), format!("%r = {dialect}.{name} {operands} : <{dtype}>"));
    names.split_whitespace().map(case).collect()
}

fn casts(names: &str, from: DType, to: DType) -> Vec<Case> {
    let case = |name| (to.to_string(), format!("%r = arith.{name} %a : <{from}> to <{to}>"));
    names.split_whitespace().map(case).collect()
}

fn comparisons(name: &str, predicates: &str, dtype: DType) -> Vec<Case> {
    let case = |predicate| {
        format!(
            "%c = arith.{name} {predicate}, %a, %b : <{dtype}>\n%r = arith.extui %c : <i1> to <i8>"
        )
    };
    predicates.split_whitespace().map(|predicate| ("i8".into(), case(predicate))).collect()
}

fn awkward_floats(dtype: DType) -> [u64; 16] {
    let (infinity, just_over_a_tie) = (f64::INFINITY, 1.0 + 0.5f64.powi(11) + 0.5f64.powi(40));
    let values = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        -2.5,
        3.5,
        0.1,
        1e-6,
        1e-40,
        77.7,
        -6e4,
        just_over_a_tie,
        infinity,
        -infinity,
        f64::NAN,
    ];
    values.map(|value| bits(dtype, value))
}

fn bits(dtype: DType, value: f64) -> u64 {
    match dtype {
        DType::F16 => f16::from_f64(value).to_bits().into(),
        DType::BF16 => bf16::from_f64(value).to_bits().into(),
        DType::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn float(dtype: DType, element: &[u8]) -> Option<f64> {
    Some(match dtype {
        DType::F16 => f16::from_le_bytes(element.try_into().ok()?).into(),
        DType::BF16 => bf16::from_le_bytes(element.try_into().ok()?).into(),
        DType::F32 => f32::from_le_bytes(element.try_into().ok()?).into(),
        DType::F64 => f64::from_le_bytes(element.try_into().ok()?),
        _ => return None,
    })
}

/// Runs `cases` on every pair of `values`: as scalars, as vectors with and without this CPU's
/// extensions, and in OpenCL. With no `tolerance`, all bits must agree but those of a NaN.
fn agree(dtype: DType, values: &[u64], cases: &[Case], tolerance: f64) {
    let count = values.len() * values.len();
    let input = |pick: &dyn Fn(usize) -> usize| {
        let bytes = (0..count)
            .flat_map(|pair| values[pick(pair)].to_le_bytes().into_iter().take(dtype.size()));
        Tensor::new(dtype, vec![count], Blob::new(bytes.collect::<Vec<_>>())).unwrap()
    };
    let inputs = [input(&|pair| pair / values.len()), input(&|pair| pair % values.len())];
    let baseline = if cfg!(target_arch = "x86_64") { "x86-64" } else { "aarch64" };
    let mut runs = vec![(1, "host"), (8, "host"), (4, baseline), (1, "opencl"), (4, "opencl")];
    // There `f64` is computed in integers.
    if dtype == DType::F64 || cases.iter().any(|(result, _)| result == "f64") {
        runs.extend([(1, "mali"), (2, "mali")]);
    }
    for (lanes, target) in runs {
        let model = for_target(elementwise(dtype.name(), lanes, cases), target);
        let expected = interpret(&model, &inputs).unwrap();
        let Some(compiled) = compile(model, 1) else { continue };
        let found = compiled.run(&inputs).unwrap();
        for (((_, ops), expected), found) in cases.iter().zip(&expected).zip(&found) {
            let (result, size) = (found.dtype(), found.dtype().size());
            for (pair, (expected, found)) in
                expected.data().chunks(size).zip(found.data().chunks(size)).enumerate()
            {
                let numbers = float(result, expected).zip(float(result, found));
                let is_close = |(a, b): (f64, f64)| {
                    let is_near =
                        a == b || (a - b).abs() <= tolerance * a.abs().clamp(1e-37, f64::MAX);
                    (a.is_nan() && b.is_nan()) || (tolerance > 0.0 && is_near)
                };
                assert!(
                    expected == found || numbers.is_some_and(is_close),
                    "{ops} on {lanes} lanes for {target}, of {:#x} and {:#x}: {expected:x?} against {found:x?}",
                    values[pair / values.len()],
                    values[pair % values.len()],
                );
            }
        }
    }
}
