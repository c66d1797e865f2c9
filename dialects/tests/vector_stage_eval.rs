//! The interpreter catches every misuse of memory that compiled code would let through.

/// The error of a `@main` that has this `body`, an input `%x` of four floats, and some constants.
fn error(body: &str) -> String {
    let text = format!(
        "memref.global constant @w : memref<4xf32> = dense<1.0>
         func.func @main(%x: memref<4xf32>) {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %c4 = arith.constant 4 : index
           %back = arith.constant -1 : index
           %one = arith.constant 1.0 : f32
           %ones = arith.constant dense<1.0> : vector<4xf32>
           %all = arith.constant dense<true> : vector<4xi1>
           {body}
           return
         }}"
    );
    let module = rt_parser::parse_str(&text, &rt_dialects::registry()).unwrap();
    let input = rt_runtime::Tensor::from_elements(&[4], &[0f32; 4]);
    rt_dialects::func::interpret(&module, &[input]).unwrap_err().message().to_owned()
}

#[test]
fn every_kind_of_access_is_checked() {
    let types = "vector<4xi1>, vector<4xf32> into vector<4xf32>";
    for (body, element) in [
        ("%v = memref.load %x[%c4] : memref<4xf32>", "[4]"),
        ("%v = memref.load %x[%back] : memref<4xf32>", "[-1]"),
        ("%v = vector.load %x[%c1] : memref<4xf32>, vector<4xf32>", "[1] +3"),
        (
            &format!("%v = vector.maskedload %x[%back], %all, %ones : memref<4xf32>, {types}"),
            "[-1]",
        ),
        (
            &format!(
                "%steps = vector.step : vector<4xindex>
                 %v = vector.gather %x[%c1] [%steps], %all, %ones
                     : memref<4xf32>, vector<4xindex>, {types}"
            ),
            "[1] +3",
        ),
    ] {
        assert_eq!(error(body), format!("element {element} is outside a memref of shape [4]"));
    }
}

#[test]
fn a_view_bounds_its_accesses_and_must_fit() {
    let arena = "%arena = memref.alloc() : memref<16xi8>";
    let view = "%v = memref.view %arena[%c4][] : memref<16xi8> to";
    let store = "memref.store %one, %v[%c0, %c1] : memref<3x1xf32>";
    assert_eq!(
        error(&format!("{arena} {view} memref<3x1xf32> {store}")),
        "element [0, 1] is outside a memref of shape [3, 1]"
    );
    assert_eq!(
        error(&format!("{arena} {view} memref<4xf32>")),
        "this reaches past the end of its memory"
    );
}

#[test]
fn only_live_allocations_can_be_changed() {
    let read_only = "an input or a constant cannot be changed";
    assert_eq!(error("memref.store %one, %x[%c0] : memref<4xf32>"), read_only);
    assert_eq!(
        error("%w = memref.get_global @w : memref<4xf32> memref.dealloc %w : memref<4xf32>"),
        read_only
    );
    let freed = "%m = memref.alloc() : memref<4xf32> memref.dealloc %m : memref<4xf32>";
    assert_eq!(
        error(&format!("{freed} memref.copy %x, %m : memref<4xf32> to memref<4xf32>")),
        "this memory has been freed"
    );
}

#[test]
fn what_would_never_end_is_an_error() {
    assert_eq!(error("scf.for %i = %c0 to %c4 step %c0 {}"), "the step of a loop must be positive");
    assert_eq!(
        error("call @main(%x) : (memref<4xf32>) -> ()"),
        "a function cannot call itself, even through others"
    );
}
