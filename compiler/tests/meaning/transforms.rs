//! The loop transforms that plugins call, and the general passes on the vector stage.

use rt_ir::{Expr, Module, Op};
use rt_lowering::nests::{NestView, fuse, interchange, nests_in, split, tile};

use crate::harness::{check_changed_nests, check_vector_passes};

const PRODUCT: &str = "%e = graph.unary exp %x
                       %p = graph.matmul %e, %w
                       %y = graph.unary relu %p";

fn nests(module: &Module) -> [Op; 3] {
    nests_in(module, module.root()).try_into().unwrap()
}

fn extents(module: &Module, nest: Op) -> Vec<Expr> {
    NestView::of(module, nest).unwrap().extents()
}

#[test]
fn loops_are_split_reordered_and_tiled() {
    check_changed_nests("%x: 10x6, %w: 6x9", PRODUCT, &|module| {
        let [exp, product, relu] = nests(module);
        let exp = split(module, exp, 0, 4).unwrap();
        assert_eq!(extents(module, exp), [3, 4, 6].map(Expr::from));
        let product = tile(module, product, &[5, 2]).unwrap();
        assert_eq!(extents(module, product), [2, 5, 5, 2].map(Expr::from));
        let relu = interchange(module, relu, &[1, 0]).unwrap();
        assert_eq!(extents(module, relu), [9, 10].map(Expr::from));
    });
}

#[test]
fn a_symbolic_loop_is_tiled() {
    check_changed_nests("%x: Bx6, %w: 6x9", PRODUCT, &|module| {
        for nest in nests(module) {
            tile(module, nest, &[4, 4]).unwrap();
        }
    });
}

#[test]
fn a_producer_and_a_consumer_are_fused() {
    check_changed_nests("%x: Bx6, %w: 6x9", PRODUCT, &|module| {
        let [exp, product, relu] = nests(module);
        let product = fuse(module, exp, product).unwrap();
        let all = fuse(module, product, relu).unwrap();
        assert_eq!(nests_in(module, module.root()), [all]);
    });
}

#[test]
fn a_transform_that_cannot_be_done_changes_nothing() {
    check_changed_nests("%x: 10x6, %w: 6x9", PRODUCT, &|module| {
        let [exp, _, relu] = nests(module);
        let before = rt_parser::print(module);
        let refusals = [
            split(module, exp, 2, 4),
            split(module, exp, 0, 0),
            interchange(module, exp, &[0, 0]),
            tile(module, exp, &[2]),
            fuse(module, exp, relu),
            fuse(module, relu, exp),
        ];
        assert_eq!(rt_parser::print(module), before);
        let text: String = refusals
            .into_iter()
            .map(|it| it.unwrap_err().without_labels().render(None, false))
            .collect();
        insta::assert_snapshot!(text);
    });
}

#[test]
fn general_passes_keep_the_vector_stage_right() {
    let passes = "sccp,int-range-optimizations,canonicalize,loop-invariant-code-motion,cse,expand-arith,expand-math,canonicalize";
    let body = "%a = graph.conv %x, %w {pads = [1, 2, 1, 0], strides = [2, 1]}
                %b = graph.max_pool %a {kernel = [1, 2], strides = [1, 2], ceil_mode = true}
                %y0 = graph.softmax %b {axis = 1}
                %y1 = graph.reduce sum %a {axes = [0, 1, 2, 3]}";
    for target in ["x86-64-v3", "opencl"] {
        for shape in ["1x2x5x11", "Ax2xCxB"] {
            check_vector_passes(target, &format!("%x: {shape}, %w: 7x2x3x3"), body, passes);
        }
    }
}
