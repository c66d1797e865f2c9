//! Which outputs become which inputs.

use rt_dialects::func::state::capture;
use rt_dialects::func::{self, Func, Return};
use rt_ir::{Block, Diagnostic, Module, Op, Result};
use rt_runtime::{Extent, Port};

/// A state, by the positions of its ports.
pub struct Pair {
    pub input: usize,
    pub output: usize,
}

fn refuse(message: String) -> Diagnostic {
    Diagnostic::error("input::state", message)
}

/// The one block of `function`, and the op that returns from it.
pub fn body(module: &Module, main: Op, function: &Func) -> Result<(Block, Op)> {
    if let &[block] = module.blocks(function.body)
        && let Some(exit) = module.last_op(block).filter(|&it| module.is::<Return>(it))
    {
        return Ok((block, exit));
    }
    let error =
        refuse("states can only be declared where `@main` is one block that returns".into());
    Err(error.with_label(module.location(main), "this is not"))
}

/// The states that `patterns` name, in the order of their inputs.
pub fn find(module: &Module, main: Op, patterns: &[(String, String)]) -> Result<Vec<Pair>> {
    let signature = func::signature(module)?;
    if !signature.states.is_empty() {
        let error = refuse("the model has its states already".into());
        return Err(error.with_label(module.location(main), "this is one step"));
    }
    let (inputs, outputs) = (&signature.inputs, &signature.outputs);
    let mut pairs: Vec<Pair> = Vec::new();
    for (from, to) in patterns {
        let stars = [from, to].map(|pattern| pattern.matches('*').count());
        if !matches!(stars, [0, 0] | [1, 1]) {
            return Err(refuse(format!("`{from}` and `{to}` must have one `*` each, or none")));
        }
        let found = pairs.len();
        for (output, port) in outputs.iter().enumerate() {
            let Some(text) = capture(from, &port.name) else { continue };
            let name = to.replace('*', text);
            let Some(input) = inputs.iter().position(|it| it.name == name) else {
                let message = format!(
                    "the output `{}` cannot become `{name}`: there is no such input",
                    port.name
                );
                return Err(refuse(message)
                    .with_suggestion(&name, inputs.iter().map(|it| it.name.as_str())));
            };
            if pairs.iter().any(|pair| pair.input == input || pair.output == output) {
                return Err(refuse(format!("`{}` or `{name}` is in two states", port.name)));
            }
            check_fit(port, &inputs[input])?;
            pairs.push(Pair { input, output });
        }
        if pairs.len() == found {
            let shown: Vec<String> =
                outputs.iter().take(4).map(|it| format!("`{}`", it.name)).collect();
            let more = if outputs.len() > shown.len() { " and more" } else { "" };
            let help = format!("the model gives {}{more}", shown.join(", "));
            return Err(refuse(format!("no output matches `{from}`")).with_help(help));
        }
    }
    pairs.sort_by_key(|pair| pair.input);
    Ok(pairs)
}

fn check_fit(output: &Port, input: &Port) -> Result<()> {
    let [given, taken] = [output, input].map(|port| port.shape.as_deref().unwrap_or_default());
    let clashes = |pair| matches!(pair, (&Extent::Fixed(a), &Extent::Fixed(b)) if a != b);
    if output.dtype == input.dtype
        && given.len() == taken.len()
        && !given.iter().zip(taken).any(clashes)
    {
        return Ok(());
    }
    let (from, to) = (&output.name, &input.name);
    let error = refuse(format!(
        "the output `{from}` is {output}, and cannot become `{to}`, which is {input}"
    ));
    Err(error.with_help("a state keeps its type, and can only grow along an axis that is open"))
}
