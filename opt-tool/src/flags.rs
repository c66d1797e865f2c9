//! The flags that all the tools share.

use std::path::PathBuf;

use crate::values::{fixed_input, input_shape};
use clap::{ArgAction, Args, Command};
use rt_compiler::{LoadOptions, Tensor, Toolkit};
use rt_ir::{Expr, Registry};
use rt_lowering::Target;
use rt_parser::PrintOptions;

use crate::pass_flags::ExtensionFlags;
use crate::report::DiagnosticFlags;
use crate::semantics::SemanticsFlags;

/// Everything that a session needs. A tool adds `MODEL` itself.
#[derive(Args, Clone, Debug)]
pub struct CommonFlags {
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub extensions: ExtensionFlags,
    #[command(flatten)]
    pub print: PrintFlags,
    #[command(flatten)]
    pub watch: WatchFlags,
    #[command(flatten)]
    pub semantics: SemanticsFlags,
    #[command(flatten)]
    pub diagnostics: DiagnosticFlags,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "The model")]
pub struct ModelFlags {
    /// Set the shape of an input. A size may be a name, as in NAME=Nx3xHxW
    #[arg(long = "input-shape", value_name = "NAME=1x3x224x224", num_args = 1.., value_parser = input_shape)]
    pub input_shapes: Vec<(String, Vec<Expr>)>,
    /// Set the element type of an input, where the model does not say
    #[arg(long = "input-type", value_name = "NAME=i32", num_args = 1.., value_parser = crate::values::input_type)]
    pub input_types: Vec<(String, rt_runtime::DType)>,
    /// Make an input a constant: true, 0.5, a list such as 1,2,3, or FILE.npy
    #[arg(long = "set", value_name = "NAME=VALUE", num_args = 1.., value_parser = fixed_input)]
    pub fixed_inputs: Vec<(String, Tensor)>,
    /// Make an output the next step's input. One * in each name stands for the same text
    #[arg(long = "state", value_name = "OUT=IN", value_parser = crate::values::state)]
    pub states: Vec<(String, String)>,
    /// Compile this signature of a SavedModel or a TFLite model
    #[arg(long, value_name = "NAME")]
    pub signature: Option<String>,
    /// The seed of the model's random operators, and of any inputs that are made up
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// With bf16, products may round their operands to that, where the target is faster for it
    #[arg(long, value_name = "full|bf16", value_parser = crate::values::precision)]
    pub precision: Option<rt_compiler::Precision>,
    /// Let a model whose batch is the constant 1 take any batch, if each sample stays on its own
    #[arg(long)]
    pub make_batch_symbolic: bool,
    /// Choose these results, or cut the graph at these values or nodes
    #[arg(long = "output", value_name = "NAME", num_args = 1..)]
    pub outputs: Vec<String>,
    /// The machine to compile for: host, x86-64-v3, x86-64-v4, aarch64... A library may have several
    #[arg(long = "target", value_name = "NAME", value_delimiter = ',', action = ArgAction::Set)]
    #[arg(value_parser = |name: &str| target(name, &Registry::default()))]
    pub targets: Vec<Target>,
    /// Take schedules, and choices for single nodes, from this file
    #[arg(long, value_name = "FILE")]
    pub schedules: Option<PathBuf>,

    /// Keep ops, types and attributes that rt does not define, as opaque ones
    #[arg(long)]
    pub allow_unregistered_dialect: bool,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Printing")]
pub struct PrintFlags {
    /// Print every op in generic form, which any MLIR tool can read
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations, which hold a model's node names
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Print affine maps, sets and locations in place, not as aliases
    #[arg(long)]
    mlir_print_local_scope: bool,
    /// Number the values as mlir-opt does, instead of keeping their names
    #[arg(long)]
    renumber_values: bool,
    /// Leave out the contents of constants with more than N elements
    #[arg(long, value_name = "N")]
    mlir_elide_elementsattrs_if_larger: Option<usize>,
    /// Leave out the weights whose hex string is longer than N
    #[arg(long, value_name = "N")]
    mlir_elide_resource_strings_if_larger: Option<usize>,
    /// Print dense constants with more than N elements in hex; -1 for never [default: 100]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    mlir_print_elementsattrs_with_hex_if_larger: Option<isize>,
}

impl PrintFlags {
    /// Megabytes of hex are of no use on a terminal, so there weights are left out by default.
    pub fn options(&self, is_terminal: bool) -> PrintOptions {
        let mut options = PrintOptions::default();
        options.generic = self.mlir_print_op_generic;
        options.debug_info = self.mlir_print_debuginfo;
        options.local_scope = self.mlir_print_local_scope;
        options.renumber = self.renumber_values;
        options.elide_elements_above = self.mlir_elide_elementsattrs_if_larger;
        options.elide_resources_above = self.mlir_elide_resource_strings_if_larger;
        if let Some(limit) = self.mlir_print_elementsattrs_with_hex_if_larger {
            options.hex_above = usize::try_from(limit).unwrap_or(usize::MAX);
        }
        let has_limit = options.elide_elements_above.or(options.elide_resources_above).is_some();
        if is_terminal && !has_limit { options.without_weights() } else { options }
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Watching passes")]
pub struct WatchFlags {
    /// Print the IR before these passes, to standard error
    #[arg(long = "mlir-print-ir-before", value_name = "PASS", value_delimiter = ',')]
    pub print_before: Vec<String>,
    /// Print the IR before each pass
    #[arg(long = "mlir-print-ir-before-all")]
    pub print_before_all: bool,
    /// Print the IR after these passes
    #[arg(long = "mlir-print-ir-after", value_name = "PASS", value_delimiter = ',')]
    pub print_after: Vec<String>,
    /// Print the IR after each pass
    #[arg(long = "mlir-print-ir-after-all")]
    pub print_after_all: bool,
    /// Print the IR after a pass only if that changed it
    #[arg(long = "mlir-print-ir-after-change")]
    pub print_after_change: bool,
    /// Print the IR after a pass only if that failed
    #[arg(long = "mlir-print-ir-after-failure")]
    pub print_after_failure: bool,
    /// Print the whole module, even for a pass that runs on one function
    #[arg(long = "mlir-print-ir-module-scope")]
    pub print_module_scope: bool,
    /// Write each of those dumps to a file under DIR
    #[arg(long = "mlir-print-ir-tree-dir", value_name = "DIR")]
    pub print_tree_dir: Option<PathBuf>,
    /// Print how long reading, each pass and writing took
    #[arg(long = "mlir-timing")]
    pub timing: bool,
    /// Print how each pass changed the number of ops, and what it counted
    #[arg(long = "mlir-pass-statistics")]
    pub statistics: bool,
    /// Print the pipeline that was run, with every option
    #[arg(long)]
    pub dump_pass_pipeline: bool,
    /// Verify the IR after each pass
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "true", default_missing_value = "true", hide_possible_values = true)]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    pub verify_each: bool,
    /// Write the input and the pipeline to FILE, for `rt-opt --run-reproducer FILE`
    #[arg(long = "mlir-generate-reproducer", value_name = "FILE")]
    pub reproducer: Option<PathBuf>,
    /// Write that file only if a pass fails or crashes
    #[arg(long = "mlir-pass-pipeline-crash-reproducer", value_name = "FILE")]
    pub crash_reproducer: Option<PathBuf>,
    /// Accepted for scripts written for mlir-opt; passes always run on one thread
    #[arg(long, hide = true)]
    mlir_disable_threading: bool,
}

impl CommonFlags {
    /// Whether the user wants to see the passes run, which cached code would spare.
    pub fn watches_passes(&self) -> bool {
        let watch = &self.watch;
        let asked = [
            !watch.print_before.is_empty(),
            !watch.print_after.is_empty(),
            watch.print_before_all,
            watch.print_after_all,
            watch.print_after_change,
            watch.timing,
            watch.statistics,
            watch.dump_pass_pipeline,
            watch.reproducer.is_some(),
            self.semantics.verify_semantics.is_some(),
        ];
        asked.contains(&true)
    }
}

impl ModelFlags {
    pub fn load_options(&self) -> LoadOptions {
        let mut options = LoadOptions::default();
        options.input_shapes = self.input_shapes.clone();
        options.fixed_inputs = self.fixed_inputs.clone();
        options.precision = self.precision;
        options.states = self.states.clone();
        options.seed = self.seed;
        options.signature = self.signature.clone();
        options.input_types = self.input_types.clone();
        options.make_batch_symbolic = self.make_batch_symbolic;
        options.outputs = self.outputs.clone();
        options.target = self.targets.first().cloned();
        options.allow_unregistered = self.allow_unregistered_dialect;
        options
    }
}

/// `command`, whose flags take the targets, back ends and optimisations of `toolkit`.
pub fn for_toolkit(command: Command, toolkit: &Toolkit) -> Command {
    command.mut_args(|flag| match flag.get_long() {
        Some("target") => {
            let registry = toolkit.dialects.clone();
            flag.value_parser(move |name: &str| target(name, &registry))
        }
        Some("backend") => {
            flag.value_parser(toolkit.backends.iter().map(|it| it.name()).collect::<Vec<_>>())
        }
        Some("skip-pass") => flag.value_parser(toolkit.pipeline.optimisations()),
        _ => flag,
    })
}

fn target(name: &str, registry: &Registry) -> Result<Target, String> {
    Target::named(name, registry).map_err(|error| {
        let help = error.help().iter().map(|advice| format!("; {advice}"));
        error.message().to_owned() + &help.collect::<String>()
    })
}
