//! A dialect's own types and attributes, in their default syntax. examples/dialect has custom ones.

use rt_ir::definition::{Parameters, Syntax};
use rt_ir::{AttributeKind, Registry, Type, define_attribute, define_type};
use rt_parser::parse_attribute;

define_type! {
    /// Elements, of which some are missing.
    struct Sparse = "my.sparse" {
        element: Type,
        block: Option<Vec<i64>>,
    }
}

define_attribute! {
    /// It has no parameters.
    struct Mark = "my.mark" {}
}

impl Syntax for Sparse {}
impl Syntax for Mark {}

fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.register_parametric(Sparse::INFO);
    registry.register_parametric(Mark::INFO);
    registry
}

#[test]
fn every_spelling_gives_one_value_that_prints_back() {
    let read = |text| parse_attribute(text, &registry()).unwrap();
    let printed = "[#my.mark, !my.sparse<block = [2, 2], element = !my.sparse<element = i8>>]";
    let other = "[#my.mark,!my.sparse< element=!my.sparse<element=i8>, block=array<i64: 2, 2> >]";
    assert_eq!(read(other), read(printed));
    assert_eq!(read(other).to_string(), printed);

    assert_eq!(read("#my.mark").view(), Some(Mark {}));
    let AttributeKind::Type(ty) = read("tensor<4x!my.sparse<element = i8>>").kind() else {
        panic!()
    };
    assert_eq!(ty.element().view(), Some(Sparse { element: Type::int(8), block: None }));
}

#[test]
fn bad_parameters_are_named() {
    let refusal = |text: &str| parse_attribute(text, &registry()).unwrap_err().message().to_owned();
    assert_eq!(refusal("!my.sparse<element = 3>"), "the parameter `element` must be a type");
    assert_eq!(refusal("!my.sparse<elemnt = i8>"), "`!my.sparse` has no parameter `elemnt`");
    assert_eq!(refusal("!my.dense<i8>"), "`!my.dense` is not defined");
    assert!(refusal(&"!my.sparse<element = ".repeat(10_000)).contains("levels deep"));
}
