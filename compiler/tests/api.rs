//! The library as an application or a toolkit of your own uses it.

use std::sync::Arc;

use rt_compiler::ir::{Diagnostic, Expr, Fix, Module};
use rt_compiler::lowering::Cpu;
use rt_compiler::lowering::backend::{Backend, Executable, Options};
use rt_compiler::passes::{ExtensionPoint, Observer, PassRun};
use rt_compiler::{
    CompileOptions, Engine, Extensions, Input, Listener, LoadOptions, Model, Notices,
    PipelineEntry, Run, Stage, Target, TargetKinds, Tensor, Toolkit,
};
use rt_test_support::assert_close;

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/small_cnn.onnx");

fn image() -> [Tensor; 1] {
    let pixels: Vec<f32> = (0..3 * 32 * 32).map(|at| (at % 7) as f32 / 7.0).collect();
    [Tensor::from_elements(&[1, 3, 32, 32], &pixels)]
}

fn load(toolkit: &Toolkit, options: &LoadOptions) -> Model {
    Model::load(toolkit, &Input::open(MODEL, toolkit).unwrap(), options).unwrap()
}

/// The names of the passes that have run.
#[derive(Default)]
struct Passes(Vec<&'static str>);

impl Listener for Passes {}

impl Observer for Passes {
    fn before(&mut self, run: &PassRun, _: &Module) {
        self.0.push(run.info.name);
    }
}

#[test]
fn a_path_bytes_and_text_give_the_same_results() {
    let toolkit = Toolkit::default();
    let model = rt_compiler::load(MODEL).unwrap();
    let text = rt_compiler::parser::print(model.module());
    let expected = model.compile().unwrap().run(&image()).unwrap();
    for input in [
        Input::from_bytes(std::fs::read(MODEL).unwrap(), &toolkit).unwrap(),
        Input::from_bytes(text.clone(), &toolkit).unwrap(),
        Input::from_text(text),
    ] {
        let mut options = CompileOptions::default();
        options.engine = Engine::Interpreter(Stage::Graph);
        let model = Model::load(&toolkit, &input, &LoadOptions::default()).unwrap();
        let [image] = image();
        let found = model.compile_as(&options).unwrap().run_named(&[("image", image)]).unwrap();
        assert_close(&found, &expected, "in the interpreter");
    }
}

#[test]
fn an_error_is_a_standard_one_whose_fix_is_data() {
    let mut model = rt_compiler::load(MODEL).unwrap();
    model.set_input_shape("image", &[1, 32, 32, 3].map(Expr::from)).unwrap();
    let error = model.lower(Stage::Graph).unwrap_err();
    let Some(Fix::Inputs(changes)) = error.diagnostics()[0].help()[0].fix() else {
        panic!("{error}")
    };
    assert_eq!(changes[0].shape, [1, 3, 32, 32].map(Expr::from));
    assert_eq!(changes[0].transposition(), Some(vec![0, 3, 1, 2]));

    let error: Box<dyn std::error::Error + Send + Sync> = Box::new(error);
    let text = error.to_string();
    assert!(text.starts_with("error[shape::channels]") && text.contains("graph.conv"), "{text}");
    assert!(!text.contains("--input"), "{text}");
}

#[test]
fn misuse_is_refused() {
    let toolkit = Toolkit::default();
    let mut lowered = load(&toolkit, &LoadOptions::default());
    lowered.lower(Stage::Tloop).unwrap();
    let compile = |change: fn(&mut CompileOptions)| {
        let mut options = CompileOptions::default();
        change(&mut options);
        lowered.clone().compile_as(&options).err()
    };
    let compiled = lowered.clone().compile().unwrap();
    let errors = [
        lowered.clone().lower(Stage::Graph).err(),
        compile(|options| options.engine = Engine::Backend("cranelift".into())),
        compile(|options| options.device = Some("0".into())),
        Extensions::new(&toolkit).unwrap().skip("fuze").err(),
        compiled.run(&[]).err(),
        compiled.run_named(&[] as &[(&str, Tensor)]).err(),
        Input::from_bytes(b"<!DOCTYPE html>", &toolkit).err(),
    ];
    insta::assert_snapshot!(errors.map(|error| error.unwrap().to_string()).join("\n"));
}

#[test]
fn the_pipeline_can_be_edited() {
    let mut toolkit = Toolkit::default();
    toolkit.pipeline.graph.insert(1, PipelineEntry::optimisation("sccp", TargetKinds::All));
    toolkit.pipeline.graph.insert(1, PipelineEntry::needed("symbol-dce", TargetKinds::Gpu));
    let mut extensions = Extensions::new(&toolkit).unwrap();
    extensions.skip("fold-bn").unwrap();
    extensions.place(ExtensionPoint::GraphEnd, toolkit.parse_pipeline("strip-debuginfo").unwrap());
    let mut passes = Passes::default();
    load(&toolkit, &LoadOptions::default())
        .lower_with(Stage::Graph, &mut extensions, &mut passes)
        .unwrap();
    assert_eq!(passes.0[..2], ["infer-types", "sccp"]);
    assert!(!passes.0.contains(&"fold-bn"));
    assert!(passes.0.ends_with(&["strip-debuginfo", "dce", "infer-types"]));
}

#[test]
fn a_profile_and_remarks_are_data() {
    let toolkit = Toolkit::default();
    let mut options = CompileOptions::default();
    options.profile = true;
    let mut notices = Notices::default();
    let model = load(&toolkit, &LoadOptions::default());
    let model = model.compile_with(&options, &mut Extensions::default(), &mut notices).unwrap();
    assert!(notices.remarks.iter().any(|remark| remark.pass() == Some("fuse")));
    let run = model.bind(&image()).unwrap().run().unwrap();
    assert_eq!(run.kernel_times.len(), model.kernels().len());
    assert!(model.kernels().iter().any(|kernel| kernel.nodes.contains("stem")));
}

/// A back end for one board, which only interprets.
struct Board;

struct OnBoard(Module);

impl Backend for Board {
    fn name(&self) -> &'static str {
        "board"
    }

    fn is_default_for(&self, target: &Target) -> bool {
        target.name() == "my-board"
    }

    fn compile(&self, module: Module, _: &Options) -> Result<Box<dyn Executable>, Vec<Diagnostic>> {
        assert_eq!(Stage::of(&module), Stage::Vector);
        Ok(Box::new(OnBoard(module)))
    }
}

impl Executable for OnBoard {
    fn run(&self, inputs: &[Tensor]) -> Result<Run, Diagnostic> {
        Ok(Run::new(rt_compiler::dialects::func::interpret(&self.0, inputs)?, Vec::new()))
    }
}

#[test]
fn a_target_and_a_back_end_of_your_own() {
    let mut cpu = Cpu::all().find(|cpu| cpu.name == "cortex-a53").unwrap();
    cpu.name = "my-board";
    let mut toolkit = Toolkit::default();
    toolkit.dialects.add_entry(Target::Cpu(cpu));
    toolkit.backends.push(Arc::new(Board));
    let mut options = LoadOptions::default();
    options.target = Some(Target::named("my-board", &toolkit.dialects).unwrap());

    let found = load(&toolkit, &options).compile().unwrap().run(&image()).unwrap();
    let expected = rt_compiler::load(MODEL).unwrap().compile().unwrap().run(&image()).unwrap();
    assert_close(&found, &expected, "on the board");
}
