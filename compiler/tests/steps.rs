//! That a session's step allocates nothing while its states have room.

#![expect(unsafe_code, reason = "counts allocations")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rt_compiler::{Input, LoadOptions, Model, Tensor, Toolkit};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const MODEL: &str = r#"
func.func @main(%x: tensor<2x1x4xf32>, %past: tensor<2x?x4xf32, #graph.dims<2, P, 4>>, %sum: tensor<2x1x4xf32>)
    -> (tensor<2x1x4xf32>, tensor<2x?x4xf32> {rt.name = "next_past"}, tensor<2x1x4xf32> {rt.name = "next_sum"}) {
  %all = graph.concat %past, %x {axis = 1} : tensor<2x?x4xf32>
  %mean = graph.attention %x, %all, %all : tensor<2x1x4xf32>
  %total = graph.binary add %sum, %mean : tensor<2x1x4xf32>
  return %total, %all, %total : tensor<2x1x4xf32>, tensor<2x?x4xf32>, tensor<2x1x4xf32>
}"#;

#[test]
fn a_step_allocates_nothing_unless_a_state_grows() {
    let mut options = LoadOptions::default();
    options.states = vec![("next_*".into(), "*".into())];
    let model = Model::load(&Toolkit::default(), &Input::from_text(MODEL), &options).unwrap();
    let mut session = model.compile().unwrap().start();
    let inputs = [Tensor::from_elements(&[2, 1, 4], &[0.5_f32; 8])];
    (0..40).for_each(|_| session.advance(&inputs).unwrap());

    let before = ALLOCATIONS.get();
    (40..63).for_each(|_| _ = session.step(&inputs).unwrap());
    assert_eq!(ALLOCATIONS.get(), before);
    let sums = session.step(&inputs).unwrap()[0].elements::<f32>().into_owned();
    assert!(sums.iter().all(|sum| (sum - 32.0).abs() < 1e-3), "{sums:?}");
}
