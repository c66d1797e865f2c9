//! The public analyses, their cache, and the helpers that move ops about.

use std::rc::Rc;

use rt_dialects::func::{self, Func};
use rt_ir::analysis::{
    Analyses, Analysis, Dominance, Effects, IntRange, IntRanges, Liveness, may_alias,
};
use rt_ir::{Block, Module, Op, Value};

const BRANCHES: &str = "
func.func @main(%flag: i1, %x: i32, %y: i32) -> i32 {
  %square = arith.muli %x, %x : i32
  cf.cond_br %flag, ^left, ^right
^left:
  %sum = arith.addi %square, %y : i32
  cf.br ^join(%sum : i32)
^right:
  cf.br ^join(%square : i32)
^join(%merged: i32):
  %result = arith.subi %merged, %y : i32
  return %result : i32
^dead:
  return %x : i32
}";

const MEMORY: &str = "
func.func @main(%given: memref<4xi8>, %other: memref<4xi8>) -> i8 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %own = memref.alloca() : memref<4xi8>
  %view = memref.cast %own : memref<4xi8> to memref<?xi8>
  %last = arith.constant 0 : i8
  %copied = scf.for %i = %zero to %four step %one iter_args(%carried = %last) -> i8 {
    %element = memref.load %given[%i] : memref<4xi8>
    %wide = arith.extui %element : i8 to i32
    %twice = arith.addi %i, %i : index
    memref.store %element, %view[%i] : memref<?xi8>
    scf.yield %element : i8
  }
  return %copied : i8
}";

fn parse(text: &str) -> Module {
    rt_parser::parse_str(text, &rt_dialects::registry()).unwrap()
}

fn value(module: &Module, name: &str) -> Value {
    let ops = module.walk(module.root());
    let arguments = ops
        .iter()
        .flat_map(|&op| module.inner_blocks(op))
        .flat_map(|block| module.arguments(block));
    let mut values = arguments.copied().chain(ops.iter().flat_map(|&op| module.results(op)));
    values.find(|&value| module.written_name(value) == Some(name)).unwrap()
}

fn op(module: &Module, result: &str) -> Op {
    module.defining_op(value(module, result)).unwrap()
}

fn blocks(module: &Module) -> [Block; 5] {
    module.blocks(func::main(module).unwrap().1.body).try_into().unwrap()
}

#[test]
fn dominance_follows_branches() {
    let module = parse(BRANCHES);
    let [entry, left, right, join, dead] = blocks(&module);
    let dominance = Dominance::compute(&module, module.root());
    assert_eq!(dominance.children(entry), [left, right, join]);
    assert_eq!(dominance.immediate_dominator(join), Some(entry));
    assert!(!dominance.block_dominates(left, join));
    assert!(!dominance.is_reachable(dead));
    assert!(dominance.value_dominates(&module, value(&module, "square"), op(&module, "result")));
    assert!(!dominance.op_dominates(&module, op(&module, "sum"), op(&module, "result")));
}

#[test]
fn a_value_lives_until_its_last_use_on_any_path() {
    let module = parse(BRANCHES);
    let [entry, left, right, join, _] = blocks(&module);
    let [square, x, y] = ["square", "x", "y"].map(|name| value(&module, name));
    let liveness = Liveness::compute(&module, module.root());
    assert!(liveness.is_live_in(right, y), "it only passes through this block");
    assert!(liveness.is_live_out(entry, square));
    assert!(!liveness.is_live_in(join, square));
    assert_eq!(liveness.last_use(left, square), Some(op(&module, "sum")));
    assert_eq!(liveness.last_use(left, y), None);
    assert_eq!(liveness.last_use(entry, x), Some(op(&module, "square")));
}

#[test]
fn effects_see_through_views_and_into_regions() {
    let module = parse(MEMORY);
    let [given, other, own, view] =
        ["given", "other", "own", "view"].map(|name| value(&module, name));
    let effects = Effects::compute(&module, module.root());
    let of_loop = effects.of(op(&module, "copied"));
    assert_eq!(Vec::from_iter(of_loop.reads.iter().copied()), [given]);
    assert_eq!(Vec::from_iter(of_loop.writes.iter().copied()), [own]);
    assert!(!of_loop.may_write_to(&module, given));
    assert!(effects.of(op(&module, "element")).only_reads());
    assert!(may_alias(&module, view, own));
    assert!(may_alias(&module, given, other));
    assert!(!may_alias(&module, given, view));
}

#[test]
fn ranges_come_from_loops_and_types() {
    let module = parse(MEMORY);
    let ranges = IntRanges::compute(&module, module.root());
    let range = |name| ranges.of(&module, value(&module, name));
    assert_eq!(range("twice"), Some(IntRange { min: 0, max: 6 }));
    assert_eq!(range("wide"), Some(IntRange { min: 0, max: 255 }));
    assert_eq!(range("copied"), Some(IntRange { min: -128, max: 127 }));
    assert_eq!(range("own"), None);
}

#[test]
fn an_analysis_is_kept_until_the_module_changes() {
    let mut module = parse(BRANCHES);
    let root = module.root();
    let mut analyses = Analyses::default();
    let first = analyses.get::<Liveness>(&module, root);
    assert!(Rc::ptr_eq(&first, &analyses.get(&module, root)));

    module.replace_uses(value(&module, "y"), value(&module, "x"));
    let second = analyses.get::<Liveness>(&module, root);
    assert!(second.is_live_in(blocks(&module)[3], value(&module, "x")));

    let dominance = analyses.get::<Dominance>(&module, root);
    module.replace_uses(value(&module, "x"), value(&module, "y"));
    analyses.preserve(&module, root, dominance.clone());
    assert!(Rc::ptr_eq(&dominance, &analyses.get(&module, root)));
    assert!(!Rc::ptr_eq(&second, &analyses.get(&module, root)));
}

#[test]
fn inlining_undoes_outlining() {
    let mut module = parse(MEMORY);
    let original = rt_parser::print(&module);
    let ops = ["view", "last", "copied"].map(|name| op(&module, name));
    let call = func::outline(&mut module, &ops, "part");
    rt_ir::verify(&module).unwrap();
    insta::assert_snapshot!(rt_parser::print(&module));

    let callee = module.callee(call).unwrap();
    let arguments = module.operands(call).to_vec();
    module.inline_region(call, module.view::<Func>(callee).unwrap().body, &arguments, None);
    module.erase(callee);
    assert_eq!(rt_parser::print(&module), original);
}

#[test]
fn a_split_block_takes_the_rest_of_the_ops() {
    let mut module = parse(MEMORY);
    let first_moved = op(&module, "own");
    let old = module.parent_block(first_moved).unwrap();
    let new = module.split_block(first_moved);
    assert_eq!(module.ops(old).count(), 3);
    assert_eq!(module.ops(new).next(), Some(first_moved));
    assert_eq!(module.blocks(func::main(&module).unwrap().1.body), [old, new]);
}
