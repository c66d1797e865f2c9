//! Large, deep and damaged texts give a module or an error, on an ordinary thread's stack.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rt_ir::MAX_NESTING;

use crate::ops::EVERYTHING;
use crate::{read, reprint};

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), core.into(), close.repeat(depth)].concat()
}

/// Each way in which text nests, `depth` deep.
fn nestings(depth: usize) -> Vec<String> {
    let chain: String =
        (0..depth).map(|level| format!("#a{} = #test.a<#a{level}>\n", level + 1)).collect();
    vec![
        nested("\"test.op\"() ({", "", "}) : () -> ()", depth),
        nested("module {", "", "}", depth),
        format!("func.func @f(%c: i1) {{ {} return }}", nested("scf.if %c {", "", "}", depth)),
        with_attribute(nested("[", "", "]", depth)),
        with_attribute(nested("{a = ", "1", "}", depth)),
        with_attribute(nested("tuple<", "i1", ">", depth)),
        with_attribute(nested("(", "i1", ") -> ()", depth)),
        with_attribute(nested("memref<1x", "i1", ">", depth)),
        with_attribute(format!("loc({})", nested("callsite(\"a\" at ", "\"b\"", ")", depth))),
        format!("#a0 = 1\n{chain}{}", with_attribute(format!("#a{depth}"))),
    ]
}

fn with_attribute(text: String) -> String {
    format!("\"test.op\"() {{a = {text}}} : () -> ()")
}

#[test]
fn nesting_up_to_the_limit_is_read_and_printed() {
    for text in nestings(MAX_NESTING - 5) {
        reprint(&text);
    }
}

#[test]
fn nesting_past_the_limit_is_one_error() {
    for text in nestings(20 * MAX_NESTING) {
        let errors = read(&text).err().unwrap_or_else(|| panic!("accepted {text:.80}"));
        assert_eq!(
            errors.iter().map(|error| error.code()).collect::<Vec<_>>(),
            ["parse::limit"],
            "{text:.80}"
        );
    }
}

#[test]
fn an_extent_is_read_however_deep_inference_can_make_it() {
    let extent =
        |depth| with_attribute(format!("#graph.dims<{}>", nested("max(M, 2*", "N", ")", depth)));
    reprint(&extent(2 * MAX_NESTING));
    assert!(read(&extent(20 * MAX_NESTING)).is_err());
}

#[test]
fn a_type_has_no_negative_extent_and_no_variable() {
    let ty = |extent| with_attribute(format!("tensor<?xf32, #graph.dims<{extent}>>"));
    assert!(read(&ty("-3")).is_err() && read(&ty("$0")).is_err());
    assert!(reprint(&ty("-7 ceildiv -2")).contains("tensor<4xf32>"));
}

#[test]
fn aliases_that_double_do_not_explode() {
    let doubling = |open: &str, close: &str| {
        let lines =
            (0..80).map(|level| format!("#a{} = {open}#a{level}, #a{level}{close}\n", level + 1));
        format!(
            "#a0 = loc(\"a\")\n{}\"test.op\"() {{a = #a80}} : () -> ()",
            lines.collect::<String>()
        )
    };
    assert!(reprint(&doubling("#test.pair<", ">")).len() < 10_000);
    assert!(reprint(&doubling("loc(fused[", "])")).len() < 10_000);
    assert_eq!(read(&doubling("[", "]")).err().unwrap()[0].code(), "parse::limit");
}

#[test]
fn long_chains_of_ops_and_blocks_need_no_stack() {
    const LENGTH: usize = 20_000;
    let mut text = "func.func @f(%v0: i64) -> i64 {\n".to_owned();
    for link in 0..LENGTH {
        let next = link + 1;
        writeln!(text, "%v{next} = arith.addi %v{link}, %v0 : i64\ncf.br ^b{link}\n^b{link}:")
            .unwrap();
    }
    write!(text, "return %v{LENGTH} : i64 }}").unwrap();
    assert_eq!(rt_parser::print(&read(&text).unwrap()).lines().count(), 3 * LENGTH + 5);
}

const GRAPH: &str = r#"func.func @main(%x: tensor<?x2xf32, #graph.dims<2*N + 1, 2>> {rt.name = "x"} loc("x")) {
  %w = graph.constant dense<[[1.0, 0x7FC00000], [-3.0, 4.0]]> : tensor<2x2xf32> loc(fused["a":1:2 to :3])
  %y = graph.matmul %x, %w : tensor<*xf32>
  "test.op"() {a = sparse<[[0, 1]], [5]> : tensor<2x2xi65>, b = array<i8: 1>, c = "é\0A"} : () -> ()
  "test.op"() {a = affine_set<(i)[n] : (i mod 2 <= n)>, b = memref<4xf32, strided<[?]>, 1>} : () -> ()
  return
}"#;

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_text_is_refused_or_prints_back(is_graph: bool, edits in prop::collection::vec(any::<(Index, Index, u8, bool)>(), 1..3)) {
        let mut text: Vec<char> = if is_graph { GRAPH } else { EVERYTHING }.chars().collect();
        for (at, from, length, inserts) in edits {
            let piece = |start: Index| {
                let start = start.index(text.len());
                start..text.len().min(start + 1 + usize::from(length % 12))
            };
            let (at, copy) = (piece(at), text[piece(from)].to_vec());
            if inserts { drop(text.splice(at.start..at.start, copy)) } else { drop(text.drain(at)) }
        }
        let text: String = text.into_iter().collect();
        match read(&text) {
            Ok(_) => _ = reprint(&text),
            Err(errors) => {
                let source = rt_ir::Source::new("test.mlir", text);
                prop_assert!(errors.iter().all(|error| error.render(Some(&source), false).contains("test.mlir")));
            }
        }
    }
}
