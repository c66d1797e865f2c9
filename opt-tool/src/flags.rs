//! The flags that all the tools share.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use rt_ir::Expr;
use rt_lowering::Target;
use rt_parser::PrintOptions;

use crate::extensions::ExtensionFlags;
use crate::report::DiagnosticFlags;
use crate::semantics::SemanticsFlags;

/// Everything that a [`Session`](crate::session::Session) needs. A tool adds `MODEL` itself.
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
    /// Choose these results, or cut the graph at these values or nodes
    #[arg(long = "output", value_name = "NAME", num_args = 1..)]
    pub outputs: Vec<String>,
    /// The machine to compile for: host, x86-64-v3, x86-64-v4, aarch64...
    #[arg(long, value_name = "NAME", value_parser = target)]
    pub target: Option<Target>,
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

fn target(name: &str) -> Result<Target, String> {
    Target::named(name)
        .map_err(|error| [&[error.message().to_owned()], error.help()].concat().join("; "))
}

/// `NAME=1x3xHxW`. The name may itself contain `=`, and a scalar has no sizes.
fn input_shape(text: &str) -> Result<(String, Vec<Expr>), String> {
    let (name, sizes) = text.rsplit_once('=').ok_or("write it as NAME=1x3x224x224")?;
    let has_brackets = sizes.trim().starts_with(['[', '(']);
    let sizes = sizes.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']).trim();
    // `[max_len]` is one name, and `[Nx3]` and `[HxW]` are two sizes.
    let is_short = |size: &str| size.len() == 1 || size == "None" || size.parse::<i64>().is_ok();
    let is_name = has_brackets && !sizes.split(['x', '×']).map(str::trim).any(is_short);
    let each: Vec<_> = if sizes.contains(',') {
        sizes.split_terminator(',').collect()
    } else if sizes.contains(['x', '×']) && !is_name {
        sizes.split(['x', '×']).collect()
    } else {
        sizes.split_whitespace().collect()
    };
    let shape = each.into_iter().map(|size| extent(size.trim()));
    Ok((name.to_owned(), shape.collect::<Result<_, _>>()?))
}

fn extent(size: &str) -> Result<Expr, String> {
    let is_name = size.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && size.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match size.parse::<i64>() {
        Ok(number @ 0..) => Ok(number.into()),
        Ok(-1) => Ok(Expr::UNKNOWN),
        // Keras prints `None` for each open size, and they need not be equal.
        Err(_) if matches!(size, "?" | "None") => Ok(Expr::UNKNOWN),
        Err(_) if is_name => Ok(Expr::symbol(size)),
        _ => Err(format!(
            "`{size}` is not a size, a name or `?`. If a name has an `x` in it, separate with commas"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_shape_has_numbers_names_and_unknowns() {
        let read = |text| input_shape(text).map(|(name, shape)| format!("{name} {shape:?}"));
        assert_eq!(read("a/b:0=Nx3x?x-1").unwrap(), "a/b:0 [N, 3, ?, ?]");
        assert_eq!(read("a=b=[1, max_len]").unwrap(), "a=b [1, max_len]");
        assert_eq!(read("a=[max_len]").unwrap(), "a [max_len]");
        assert_eq!(read("a=[Nx3]").unwrap(), "a [N, 3]");
        assert_eq!(read("a=(Hx?)").unwrap(), "a [H, ?]");
        assert_eq!(read("scalar=").unwrap(), "scalar []");
        for typed in ["a=1,3", "a=[1, 3]", "a=(1, 3,)", "a=[ 1 3]", "a=1 x 3", "a=1×3"] {
            assert_eq!(read(typed).unwrap(), "a [1, 3]");
        }
        assert_eq!(read("a=(None, None, 3)").unwrap(), "a [?, ?, 3]");
        assert_eq!(read("a=(5,)").unwrap(), "a [5]");
        for bad in ["1x3", "a=1xx3", "a=1,,3", "a=-2", "a=1.5", "a=99999999999999999999"] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }
}
