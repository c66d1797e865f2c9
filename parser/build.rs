//! Generates the parsers of the closed grammars.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/grammar");
    lalrpop::process_src()
}
