//! Choosing among the entry points of a model that has several.

use crate::Options;
use crate::refusal::{Reason, Refusal, Result, list};

/// One way to call a model. Each input and output has a name, and a `Port` in the graph.
pub struct Signature<'a, Port> {
    pub name: &'a str,
    pub inputs: Vec<(&'a str, Port)>,
    pub outputs: Vec<(&'a str, Port)>,
}

/// The signature that the user names. Failing that, the first of `signatures` that has all the inputs
/// and outputs that the user names, or else just the first.
pub fn choose<'s, 'a, Port>(
    signatures: &'s [Signature<'a, Port>],
    options: &Options,
) -> Result<Option<&'s Signature<'a, Port>>> {
    if let Some(name) = &options.signature {
        let names = || signatures.iter().map(|signature| signature.name);
        let unknown = || {
            Refusal::new(Reason::UnknownName, format!("the model has no signature called `{name}`"))
                .help(format!("its signatures are {}", list(names())))
                .suggest(name, names())
        };
        return signatures
            .iter()
            .find(|signature| signature.name == name)
            .map(Some)
            .ok_or_else(unknown);
    }
    let has = |ports: &[(&str, Port)], name: &str| ports.iter().any(|(own, _)| *own == name);
    let fits = |signature: &&Signature<Port>| {
        options.input_names().all(|name| has(&signature.inputs, name))
            && options.outputs.iter().all(|name| has(&signature.outputs, name))
    };
    Ok(signatures.iter().find(fits).or(signatures.first()))
}
