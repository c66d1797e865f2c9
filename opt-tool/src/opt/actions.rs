//! The flags that transform the module, and the order in which they were given.

use std::rc::Rc;

use clap::{Arg, ArgAction, ArgMatches, Command};
use rt_lowering::Stage;
use rt_passes::Pipeline;

use crate::pass_flags::pass_flag;
use crate::session::Session;
use crate::status::Outcome;
use rt_compiler::Toolkit;

const PIPELINE: &str = "pass-pipeline";
const LOWER_TO: &str = "lower-to";

/// What `rt-opt` does between reading and writing.
pub struct Plan {
    pub actions: Vec<Action>,
    pub emits_llvm: bool,
}

pub enum Action {
    Run(Rc<Pipeline>),
    /// Which passes this takes depends on the module that it meets.
    Lower(Stage),
    LowerToLinalg,
}

/// `command` with `--lower-to`, `--pass-pipeline` and a flag for each pass.
pub fn add_flags(command: Command, toolkit: &Toolkit) -> Command {
    let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
    let lower_to = flag(LOWER_TO)
        .value_name("STAGE")
        .value_parser(["graph", "tloop", "vector", "llvm", "linalg"])
        .help("Run the default passes, from the input's own stage to this one");
    let pipeline = flag(PIPELINE)
        .value_name("PIPELINE")
        .help("Run passes written as 'builtin.module(func.func(cse),dce)'");
    let mut passes = toolkit.passes.clone();
    // Every tool has a flag of this name, which runs it as the model is loaded.
    passes.retain(|info| info.name != rt_passes::MAKE_BATCH_SYMBOLIC.name);
    passes.sort_by_key(|info| info.name);
    command
        .next_help_heading("Passes (--list-passes shows their options)")
        .args([lower_to, pipeline])
        .args(passes.into_iter().map(pass_flag))
}

impl Plan {
    pub fn new(session: &mut Session, matches: &ArgMatches) -> Outcome<Plan> {
        let given = |name: &str| {
            let values = matches.get_many::<String>(name).into_iter().flatten();
            matches.indices_of(name).into_iter().flatten().zip(values)
        };
        let positions = session.flags.extensions.passes.0.iter().map(|flag| flag.position);
        let flagged = session.extensions.take_named_passes().into_iter().map(Action::Run);
        let mut actions: Vec<_> = flagged.zip(positions).map(|(run, at)| (at, run)).collect();
        for (position, text) in given(PIPELINE) {
            let pipeline = session.pipeline(text)?;
            session.extensions.overrule(&pipeline);
            actions.push((position, Action::Run(pipeline.into())));
        }
        for (position, name) in given(LOWER_TO) {
            let action = match name.as_str() {
                "linalg" => Action::LowerToLinalg,
                // LLVM IR is printed from the vector stage.
                _ => Action::Lower(Stage::from_name(name).unwrap_or(Stage::Vector)),
            };
            actions.push((position, action));
        }
        actions.sort_by_key(|&(position, _)| position);
        let actions = actions.into_iter().map(|(_, action)| action).collect();
        Ok(Plan { actions, emits_llvm: given(LOWER_TO).any(|(_, name)| name == "llvm") })
    }
}
