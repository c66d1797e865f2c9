//! Ops, regions, names, aliases and resources.

use rt_ir::Name;
use rt_parser::{PrintOptions, print_op};

use crate::{read, reprint};

/// Uses all that the generic form can say.
pub const EVERYTHING: &str = r#"#map = affine_map<(d0) -> (d0 + 1)>
#attr = #test.inner<1>
!type = !test.part
#attr1 = #test.outer<#attr, !type>
module @outer attributes {test.flag} {
  %0 = "test.cycle"(%pair#1) <[1, 2]> : (i32) -> i32
  %pair:2, %last = "test.results"(%0) <{}> {a = #map, b = #test.top<#attr1, #attr1>} : (i32) -> (i1, i32, f32)
  "test.regions"() <{weight = dense_resource<w> : tensor<2xi8>}> ({
  ^bb0(%arg0: i32):
    "test.branch"(%arg0)[^bb2] : (i32) -> ()
  ^bb1:  // 2 preds: ^bb1, ^bb2
    %1 = "arith.addi"(%2, %2) : (i32, i32) -> i32
    "test.branch"(%1)[^bb1] : (i32) -> ()
  ^bb2(%2: i32):  // pred: ^bb0
    "test.branch"()[^bb1] : () -> ()
  ^bb3:  // no predecessors
    "test.stop"() : () -> ()
  }, {
  }, {
  ^bb0:
  }) : () -> ()
  func.func @loop(%n: index, %x: f32) -> f32 {
    %c0 = arith.constant 0 : index
    scf.for %i = %c0 to %n step %n {
      %z = func.call @loop(%i, %x) : (index, f32) -> f32
    }
    %y = call @loop(%n, %x) : (index, f32) -> f32
    return %y : f32
  }
}

{-#
  dialect_resources: {
    builtin: {
      w: "0x020000000AFF"
    },
    test: {
      blob: "0x0100000007"
    }
  },
  external_resources: {
    tool: {
      "a b": "text",
      on: true
    }
  }
#-}
"#;

#[test]
fn the_printed_form_prints_back_unchanged() {
    assert_eq!(reprint(EVERYTHING), EVERYTHING);
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    assert_eq!(reprint(&format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n"))), EVERYTHING);
}

#[test]
fn the_generic_form_with_locations_reads_back() {
    let module = read(EVERYTHING).unwrap();
    let mut options = PrintOptions::default();
    (options.generic, options.debug_info) = (true, true);
    let generic = print_op(&module, module.root(), &options);
    assert!(generic.contains("= loc(\"test.mlir\":6:8)\n"), "{generic}");
    let again = read(&generic).unwrap();
    assert_eq!(print_op(&again, again.root(), &options), generic);
    assert_eq!(rt_parser::print(&again), EVERYTHING);
}

#[test]
fn a_location_alias_may_follow_its_use() {
    let text = "func.func @f(%x: i1 loc(#x)) { return loc(#node) }\n\
                #x = loc(\"x\")\n#node = loc(fused[#x, \"y\"])";
    let module = read(text).unwrap();
    let body = module.entry_block(module.regions(module.symbol("f").unwrap())[0]);
    let (x, y) = (Name::new("x"), Name::new("y"));
    assert_eq!(module.value_location(module.arguments(body)[0]).node_names(), [x]);
    assert_eq!(module.location(module.last_op(body).unwrap()).node_names(), [x, y]);
}

#[test]
fn any_names_print_as_distinct_identifiers() {
    let mut module = read(&"\"test.op\"() : () -> i1\n".repeat(7)).unwrap();
    let ops: Vec<_> = module.ops(module.body()).collect();
    for (op, name) in ops.into_iter().zip(["a/b:0", "a_b_0", "a_b_0_0", "7", "é", "x#1", ""]) {
        module.set_value_name(module.result(op), Some(name.into()));
    }
    let text = rt_parser::print(&module);
    let names: Vec<_> = text.split_whitespace().filter(|word| word.starts_with('%')).collect();
    assert_eq!(names, ["%a_b_0", "%a_b_0_0", "%a_b_0_0_1", "%_7", "%_", "%x", "%0"]);
    assert_eq!(reprint(&text), text);
}

#[test]
fn an_upstream_op_beyond_our_subset_is_kept_but_a_wrong_one_is_not() {
    let extract = |operand: &str| {
        read(&format!(
            "%v = \"test.op\"() : () -> {operand}\n\
             \"vector.extract\"(%v) <{{static_position = array<i64: 0>}}> : ({operand}) -> vector<4xf32>"
        ))
    };
    let kept = extract("vector<2x4xf32>").unwrap();
    assert!(kept.kind(kept.last_op(kept.body()).unwrap()).info().is_none());
    assert!(extract("vector<4xf32>").is_err());
}

#[test]
fn a_weight_of_the_wrong_size_cannot_be_used() {
    let module = read(&EVERYTHING.replace("0x020000000AFF", "0x020000000A")).unwrap();
    let weight = module.ops(module.body()).find_map(|op| module.attribute(op, "weight"));
    assert_eq!(module.tensor(weight.unwrap()).unwrap_err().code(), "weights::malformed");
}
