//! Spans point at the text that they stand for.

use rt_ir::{Location, Module};

use crate::ops::EVERYTHING;
use crate::read;

fn text_at(module: &Module, location: Location) -> &str {
    &module.source().unwrap().text[location.span().unwrap().range()]
}

#[test]
fn operands_attributes_and_types_are_found_in_their_op() {
    let module = read(
        "func.func @f(%a: tensor<2xf32> {my.axis}, %a-b: tensor<1xf32>) {
           %c = graph.concat %a-b, %a, // %a
                             %a {axis = 0 : i64, my.list = [1, 2]} : tensor<5xf32>
           %d:2 = \"test.op\"(%c) : (tensor<5xf32>) -> (i1, tuple<i1, i2>)
           return
         }",
    )
    .unwrap();
    let [_, _, concat, pair, _] = module.walk(module.root())[..] else {
        panic!("there are five ops")
    };
    let source = &module.source().unwrap().text;
    let start = |location: Location| location.span().unwrap().start as usize;
    assert_eq!(text_at(&module, module.location(concat)), "graph.concat");
    assert_eq!(text_at(&module, module.operand_location(concat, 0)), "%a-b");
    assert_eq!(Some(start(module.operand_location(concat, 1))), source.find("%a, //"));
    assert_eq!(Some(start(module.operand_location(concat, 2))), source.find("%a {axis"));
    assert_eq!(text_at(&module, module.attribute_location(concat, "axis")), "axis = 0 : i64");
    assert_eq!(text_at(&module, module.attribute_location(concat, "my.list")), "my.list = [1, 2]");
    assert_eq!(module.attribute_location(concat, "absent"), module.location(concat));

    let values = module.operands(concat).iter().copied().take(2).chain(module.results(concat));
    let types = values
        .chain(module.results(pair))
        .map(|value| text_at(&module, module.type_location(value)));
    let expected = ["tensor<1xf32>", "tensor<2xf32>", "tensor<5xf32>", "i1", "tuple<i1, i2>"];
    assert_eq!(types.collect::<Vec<_>>(), expected);
}

#[test]
fn an_attached_source_gives_the_spans_that_reading_it_would() {
    let mut module = read(&format!("// A line that moves every span.\n{EVERYTHING}")).unwrap();
    rt_parser::attach_source(&mut module, "model (imported)");
    let printed = rt_parser::print(&module);
    assert!(printed.starts_with(&module.source().unwrap().text));

    let implied =
        module.walk(module.root()).into_iter().find(|&op| module.op_name(op) == "scf.yield");
    assert_eq!(text_at(&module, module.location(implied.unwrap())), "}");

    let spans = |module: &Module| {
        let mut ops = module.walk(module.root());
        ops.retain(|&op| module.op_name(op) != "scf.yield");
        let blocks = ops.iter().flat_map(|&op| module.regions(op)).flat_map(|&r| module.blocks(r));
        let arguments = blocks.flat_map(|&block| module.arguments(block));
        let locations = arguments.map(|&argument| module.value_location(argument));
        let all = locations.chain(ops.iter().map(|&op| module.location(op)));
        all.map(|location| location.span().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(spans(&module), spans(&read(&printed).unwrap()));
}
