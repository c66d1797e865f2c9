//! Every builtin type and attribute. The printed forms are those of `mlir-opt` 22.

use rt_ir::Attribute;

use crate::{read, reprint};

fn attribute(text: &str) -> Attribute {
    let file = format!("\"test.op\"() {{value = {text}}} : () -> ()");
    let value = |file: &str| {
        let module = read(file).unwrap_or_else(|errors| panic!("{file}\n{errors:#?}"));
        module.attribute(module.last_op(module.body()).unwrap(), "value").unwrap()
    };
    assert_eq!(value(&reprint(&file)), value(&file));
    value(&file)
}

#[track_caller]
fn assert_unchanged(lines: &str) {
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        assert_eq!(attribute(line).to_string(), line);
    }
}

#[test]
fn types() {
    assert_unchanged(
        r#"
        [i1, i0, si8, ui64, i1000, index, none]
        [f16, bf16, tf32, f32, f64, f80, f128, f8E4M3B11FNUZ, f6E2M3FN, f4E2M1FN, f8E8M0FNU]
        [complex<f32>, tuple<>, tuple<i1, tuple<f32>>]
        [() -> (), (i1) -> f32, (i1, i2) -> (i3, i4), () -> (() -> i1)]
        [tensor<f32>, tensor<0x0xf32>, tensor<?x4xi8>, tensor<*xf32>, tensor<2xvector<2xf32>>]
        [tensor<2xf32, "encoded">, tensor<?x3xf32, #graph.dims<2*N + 1, 3>>]
        [vector<f32>, vector<2x[4]xindex>, vector<2x!llvm.ptr>]
        [memref<?xf32>, memref<*xf32, 1>, memref<2xmemref<i1>, 1 : i32>]
        memref<?x4xf32, strided<[?, 1], offset: ?>, #gpu.address_space<workgroup>>
        memref<4xf32, affine_map<(d0)[s0] -> (d0 + s0)>>
        [!test.plain, !test<"quoted >">, !test.nested<(a) -> [b], {c}>]
        "#,
    );
}

#[test]
fn attributes() {
    assert_unchanged(
        r#"
        [unit, true, false, -1, 255 : ui8, 18446744073709551615 : ui64, 1 : index, -1 : si1]
        [170141183460469231731687303715884105727 : i128, -18446744073709551616 : i65, -1 : i999]
        [1.500000e+00, 0x7FF0000000000000 : f64, 0x7F800001 : f32, 0xFE01 : f16, 0x7F : f8E4M3FN]
        [1.500000e+00 : f80, 0x3FFF8000000000000001 : f80, -2.000000e+00 : f128]
        ["", "\22\\\0A\C3\A9", "\FF", "typed" : i32]
        {a, "b c" = [], d = {}}
        [@a, @"b c", @a::@b::@"c d"]
        [array<i1: true, false>, array<i8: -1>, array<ui8: 255>, array<f32>, array<f64: 1.000000e+00>]
        [dense<1> : tensor<2x2xi4>, dense<[[1, -2], [3, 4]]> : tensor<2x2xi4>, dense<> : tensor<2x0xf32>]
        [dense<[true, false]> : vector<[2]xi1>, dense<[1, -1]> : memref<2xi100>]
        dense<[(1.000000e+00,2.000000e+00), (0x7FC00000,0.000000e+00)]> : tensor<2xcomplex<f32>>
        [dense<["a", "b"]> : tensor<2x!test.string>, dense<"a"> : tensor<2x!test.string>]
        [sparse<[[0, 0], [1, 2]], [1, 5]> : tensor<3x4xi32>, sparse<0, 1> : tensor<2x2xi8>, sparse<> : tensor<2xi8>]
        [dense_resource<w> : tensor<2xf32>, dense_resource<"a/b"> : tensor<2xf32>]
        affine_map<(d0, d1)[s0] -> (d0 * 2 + s0 - d1 mod 4, -d0, (d0 floordiv 2) ceildiv s0, -(d0 + 1))>
        [affine_map<() -> ()>, affine_set<(d0)[s0] : (d0 - 1 >= 0, s0 == 0)>]
        [strided<[]>, strided<[-1], offset: 3>, distinct[0]<>, distinct[7]<1 : i8>]
        [loc(unknown), loc("a":1:2), loc("a":1:2 to :5), loc("a":1:2 to 3:4), loc("name"("a":1:1))]
        [loc(callsite("a" at "b")), loc(fused["a", "b"]), loc(fused<1 : i8>["a"])]
        [#test.plain, #test<a b>, #test.typed<1> : tensor<2xf32>]
        #graph.dims<?, $0 floordiv 2, min(N, "odd name"), N mod 3, -9223372036854775808>
        "#,
    );
}

#[test]
fn spellings_of_one_value_are_one_attribute() {
    for (written, plain) in [
        ("255 : i8", "-1 : i8"),
        ("0x10", "16 : i64"),
        ("1 : i1", "true"),
        ("0x3F800000 : f32", "1.0 : f32"),
        ("0.1000000001 : f32", "0.1 : f32"),
        ("340282366920938463463374607431768211455 : i128", "-1 : i128"),
        ("\"\\n\\\"\"", "\"\\0A\\22\""),
        ("dense<[7, 7]> : tensor<2xi8>", "dense<7> : tensor<2xi8>"),
        ("dense<\"0x01000200\"> : tensor<2xi16>", "dense<[1, 2]> : tensor<2xi16>"),
        ("dense<\"0x05\"> : tensor<3xi1>", "dense<[true, false, true]> : tensor<3xi1>"),
        ("dense<\"0xFF\"> : tensor<20xi1>", "dense<true> : tensor<20xi1>"),
        ("tensor<2 x ? x f32>", "tensor<2x?xf32>"),
        ("tensor<?xf32, #graph.dims<3>>", "tensor<3xf32>"),
        ("memref<2xf32, affine_map<(i) -> (i)>, 0>", "memref<2xf32>"),
        ("affine_set<(i)[n] : (i <= n)>", "affine_set<(d0)[s0] : (s0 - d0 >= 0)>"),
        ("#graph.dims<(N + 1) * 2 - N>", "#graph.dims<N + 2>"),
        ("loc(\"a\":3)", "loc(\"a\":3:0)"),
    ] {
        assert_eq!(attribute(written), attribute(plain), "{written}");
    }
}

#[test]
fn many_elements_print_as_hex() {
    let dense = |element: &str| {
        let items: Vec<_> = (0..104).map(|index| (index % 2).to_string()).collect();
        attribute(&format!("dense<[{}]> : tensor<104x{element}>", items.join(", "))).to_string()
    };
    assert_eq!(dense("i8"), format!("dense<\"0x{}\"> : tensor<104xi8>", "0001".repeat(52)));
    assert_eq!(dense("i1"), format!("dense<\"0x{}\"> : tensor<104xi1>", "AA".repeat(13)));
}
