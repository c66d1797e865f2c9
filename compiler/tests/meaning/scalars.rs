use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};

use crate::harness::check;

const INTEGERS: [&str; 4] = ["i8", "ui8", "i64", "ui32"];

fn lines<T: Copy>(kinds: impl IntoIterator<Item = T>, op: impl Fn(T) -> String) -> String {
    kinds
        .into_iter()
        .enumerate()
        .map(|(number, kind)| format!("%y{number} = {}\n", op(kind)))
        .collect()
}

#[test]
fn unary_on_floats() {
    let op = |kind: UnaryKind| {
        let result = if matches!(kind, UnaryKind::IsNan | UnaryKind::IsInf) { "i1" } else { "f32" };
        format!("graph.unary {} %x : {result}", kind.name())
    };
    check(
        "%x: 19",
        &lines(UnaryKind::ALL.iter().copied().filter(|&kind| kind != UnaryKind::Not), op),
    );
}

#[test]
fn unary_on_integers() {
    for element in INTEGERS {
        let op = |kind| format!("graph.unary {kind} %x : {element}");
        check(
            &format!("%x: 19x{element}"),
            &lines(["neg", "abs", "sign", "relu", "round", "not"], op),
        );
    }
}

#[test]
fn binary_on_floats() {
    let kinds = ["add", "sub", "mul", "div", "floor_div", "rem", "mod", "pow", "min", "max"];
    check("%a: 2x19, %b: 19", &lines(kinds, |kind| format!("graph.binary {kind} %a, %b")));
}

#[test]
fn a_constant_operand_keeps_nan() {
    let setup =
        "%c = graph.constant dense<3.0> : tensor<f32>\n%a = graph.unary log %x\n".to_owned();
    check(
        "%x: 19",
        &(setup + &lines(["pow", "min", "max"], |kind| format!("graph.binary {kind} %a, %c"))),
    );
}

#[test]
fn binary_on_integers_including_zero_divisors_and_long_shifts() {
    for element in INTEGERS {
        let op = |kind: &BinaryKind| format!("graph.binary {} %a, %b : {element}", kind.name());
        check(&format!("%a: 5x1x{element}, %b: 19x{element}"), &lines(BinaryKind::ALL, op));
    }
}

#[test]
fn comparisons_and_select() {
    for element in ["f32", "i8", "ui8", "i1"] {
        let op = |kind: &CompareKind| format!("graph.compare {} %a, %b : i1", kind.name());
        let body =
            lines(CompareKind::ALL, op) + &format!("%y = graph.select %y2, %a, %b : {element}");
        check(&format!("%a: 3x1x{element}, %b: 19x{element}"), &body);
    }
}

#[test]
fn casts() {
    let signed = ["i1", "i8", "i32", "i64", "f16", "bf16", "f32", "f64"];
    for from in signed.into_iter().chain(["ui8"]) {
        check(
            &format!("%x: 19x{from}"),
            &lines(signed, |to| format!("graph.cast %x {{to = {to}}} : {to}")),
        );
    }
}

#[test]
fn symbolic_extents_that_may_be_one() {
    check("%a: AxB, %b: 2x1", "%y = graph.binary add %a, %b");
}
