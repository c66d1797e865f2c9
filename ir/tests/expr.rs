//! Canonical forms and range reasoning keep an expression's value.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rt_ir::Expr;
use rt_ir::expr::{Atom, Ranges};

/// An expression as it might be written, with no simplification.
#[derive(Clone, Debug)]
enum Tree {
    Number(i64),
    Variable(u32),
    Symbol,
    Binary(char, Box<Tree>, Box<Tree>),
}

/// Variable `i` lies in `0..EXTENTS[i]`.
const EXTENTS: [i64; 3] = [4, 16, 3];

fn tree() -> impl Strategy<Value = Tree> {
    let leaf = prop_oneof![
        (-3i64..17).prop_map(Tree::Number),
        (0u32..3).prop_map(Tree::Variable),
        Just(Tree::Symbol),
    ];
    leaf.prop_recursive(4, 16, 2, |inner| {
        let operator = prop::sample::select(&['+', '+', '-', '*', '/', '%', '<', '>']);
        (operator, inner.clone(), inner).prop_map(|(op, a, b)| Tree::Binary(op, a.into(), b.into()))
    })
}

impl Tree {
    fn canonical(&self) -> Expr {
        match self {
            Tree::Number(value) => (*value).into(),
            Tree::Variable(number) => Expr::variable(*number),
            Tree::Symbol => Expr::symbol("N"),
            Tree::Binary(operator, a, b) => {
                let (a, b) = (a.canonical(), b.canonical());
                match operator {
                    '+' => a + b,
                    '-' => a - b,
                    '*' => a * b,
                    '/' => a.floor_div(b),
                    '%' => a.modulo(b),
                    '<' => a.minimum(b),
                    _ => a.maximum(b),
                }
            }
        }
    }

    fn value(&self, point: [i64; 4]) -> Option<i64> {
        Some(match self {
            Tree::Number(value) => *value,
            Tree::Variable(number) => point[*number as usize],
            Tree::Symbol => point[3],
            Tree::Binary(operator, a, b) => {
                let (a, b) = (a.value(point)?, b.value(point)?);
                let quotient = || (b != 0).then(|| (a as f64 / b as f64).floor() as i64);
                match operator {
                    '+' => a + b,
                    '-' => a - b,
                    '*' => a.checked_mul(b).filter(|product| product.abs() < 1 << 40)?,
                    '/' => quotient()?,
                    '%' => a - quotient()? * b,
                    '<' => a.min(b),
                    _ => a.max(b),
                }
            }
        })
    }
}

fn at(expr: Expr, point: [i64; 4]) -> Option<i64> {
    expr.evaluate(&mut |atom| match atom {
        Atom::Variable(number) => Some(point[number as usize]),
        _ => Some(point[3]),
    })
}

fn ranges() -> Ranges {
    let mut ranges = Ranges::default();
    for (number, extent) in (0..).zip(EXTENTS) {
        ranges.insert(number, Expr::ZERO, Expr::from(extent - 1));
    }
    ranges
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn simplifying_and_bounding_keep_the_value(
        tree in tree(),
        point in [0..EXTENTS[0], 0..EXTENTS[1], 0..EXTENTS[2], 0i64..9],
    ) {
        let (expr, ranges) = (tree.canonical(), ranges());
        let Some(value) = tree.value(point) else { return Ok(()) };
        prop_assert_eq!(at(expr, point), Some(value), "{}", expr);
        prop_assert_eq!(at(ranges.simplify(expr), point), Some(value), "{}", expr);
        prop_assert!(at(ranges.least(expr), point).is_none_or(|least| least <= value), "{}", expr);
        prop_assert!(at(ranges.greatest(expr), point).is_none_or(|most| most >= value), "{}", expr);
        prop_assert!(value >= 0 || !ranges.is_never_negative(expr), "{}", expr);
    }
}

#[test]
fn a_split_index_joins_again() {
    let flat = Expr::variable(0);
    let (plane, row, column) = (flat.floor_div(49), flat.modulo(49).floor_div(7), flat.modulo(7));
    assert_eq!(plane * 49 + row * 7 + column, flat);
}

#[test]
fn ranges_resolve_a_tiled_index() {
    let index = Expr::variable(0) * 16 + Expr::variable(1);
    assert_eq!(ranges().simplify(index.floor_div(16)), Expr::variable(0));
    assert_eq!(ranges().simplify(index.modulo(16)), Expr::variable(1));
}

#[test]
fn extents_divide_as_polynomials() {
    let (n, m) = (Expr::symbol("N"), Expr::symbol("M"));
    assert_eq!(((n + m) * (n + 3)).floor_div(n + m), n + 3);
    assert_eq!(((n + 1) * 37).floor_div((n + 1) * 74), Expr::ZERO);
    assert_eq!(((n + 1) * (m + 1)).floor_div(n * 2 + 2), (m + 1).floor_div(2));
    assert_eq!((n * m).floor_div(n * -3), (-m).floor_div(3));
}

#[test]
fn a_divisor_that_is_always_zero_is_not_simplified_to_an_unknown_quotient() {
    let always_zero = Expr::symbol("N").minimum(2).floor_div(8);
    assert_eq!(Ranges::default().simplify(always_zero), Expr::ZERO);
    let quotient = Expr::variable(0).floor_div(always_zero);
    assert_eq!(Ranges::default().simplify(quotient), quotient);
}

#[test]
fn overflow_and_division_by_zero_are_unknown() {
    assert_eq!(Expr::from(i64::MAX) + 1, Expr::UNKNOWN);
    assert_eq!(Expr::symbol("N").floor_div(0), Expr::UNKNOWN);
}

#[test]
fn expressions_print_readably() {
    let (n, i) = (Expr::symbol("N"), Expr::variable(0));
    assert_eq!((n * 2 + 1).to_string(), "2*N + 1");
    assert_eq!((Expr::from(5) - n).to_string(), "5 - N");
    assert_eq!((n + 1).floor_div(2).to_string(), "(N + 1) floordiv 2");
    assert_eq!((i.modulo(7) * 2 + n).to_string(), "N + 2*($0 mod 7)");
    assert_eq!(Expr::symbol("batch size").minimum(4).to_string(), "min(\"batch size\", 4)");
}
