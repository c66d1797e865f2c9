//! `rt-opt`: reads a model or MLIR text, runs passes, and prints the result. Started under the name
//! of another tool, it is that one.

#[global_allocator]
static ALLOCATOR: rt_tools::Allocator = rt_tools::Allocator;

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args_os();
    let started_as = std::path::PathBuf::from(arguments.next().unwrap_or_default());
    let name = started_as.file_name().unwrap_or_default().to_string_lossy();
    rt_tools::run_tool(&rt_tools::Toolkit::default(), &name, arguments.collect())
}
