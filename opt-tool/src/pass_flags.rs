//! The flags that bring passes in. A plugin adds flags of its own, so it is loaded before the
//! command line is matched.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use rt_compiler::APPLY_PATTERNS;
use rt_compiler::Extensions;
use rt_ir::{Name, Result};
use rt_passes::plugin::Plugin;
use rt_passes::{ExtensionPoint, PassInfo};

use crate::report::{DiagnosticFlags, Format};
use crate::status::Stop;
use rt_compiler::Toolkit;

const LOAD: &str = "load-pass-plugin";
/// `mlir-opt` has a flag for each kind of plugin. Here either takes both.
const LOAD_ALIAS: &str = "load-dialect-plugin";

/// What the id of a pass's flag starts with.
const PASS_ID: &str = "pass:";

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Extending")]
pub struct ExtensionFlags {
    /// Add the passes and dialects of a shared library
    #[arg(long = LOAD, visible_alias = LOAD_ALIAS, value_name = "FILE")]
    plugins: Vec<PathBuf>,
    /// Run passes at a point of the default pipeline: graph-start, graph-end, graph-lowering,
    /// tloop-start, tloop-fused, tloop-end, tloop-lowering or vector-end
    #[arg(long, value_name = "POINT=PIPELINE", value_parser = placement)]
    pub pass_at: Vec<(ExtensionPoint, String)>,
    /// Leave an optimisation out of the default pipeline, to see what it is worth
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub skip_pass: Vec<String>,
    #[command(flatten)]
    pub passes: PassFlags,
}

impl ExtensionFlags {
    /// `toolkit` with the plugins' passes.
    pub fn with_plugins(&self, toolkit: &Toolkit) -> Result<Toolkit> {
        let mut extended = toolkit.clone();
        for path in &self.plugins {
            extended.load_plugin(path)?;
        }
        Ok(extended)
    }

    /// What the flags change in the default pipeline of `toolkit`.
    pub fn extensions(&self, toolkit: &Toolkit) -> rt_compiler::Result<Extensions> {
        let named: Vec<_> =
            self.passes.0.iter().map(|flag| (flag.name, flag.options.as_str())).collect();
        let mut extensions = Extensions::with_passes(toolkit, &named)?;
        for (point, text) in &self.pass_at {
            extensions.place(*point, toolkit.parse_pipeline(text)?);
        }
        for name in &self.skip_pass {
            extensions.skip(name)?;
        }
        Ok(extensions)
    }
}

fn placement(text: &str) -> Result<(ExtensionPoint, String), String> {
    let (name, pipeline) = text.split_once('=').ok_or("write it as graph-end=my-pass")?;
    let names = ExtensionPoint::ALL.iter().map(|point| point.name());
    let point = ExtensionPoint::from_name(name).ok_or_else(|| {
        format!("there is no point `{name}`; there are {}", Vec::from_iter(names).join(", "))
    })?;
    Ok((point, pipeline.to_owned()))
}

/// The passes that were given by their own flags, in order.
#[derive(Clone, Debug)]
pub struct PassFlags(pub Vec<PassFlag>);

#[derive(Clone, Debug)]
pub struct PassFlag {
    /// Where it stands on the command line.
    pub position: usize,
    name: &'static str,
    options: String,
}

impl FromArgMatches for PassFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<PassFlags, clap::Error> {
        let mut given = Vec::new();
        for id in matches.ids().map(|id| id.as_str()) {
            let Some(name) = id.strip_prefix(PASS_ID).map(Name::new) else { continue };
            let options = matches.get_many::<String>(id).into_iter().flatten().cloned();
            let each = matches.indices_of(id).into_iter().flatten().zip(options);
            given.extend(each.map(|(position, options)| PassFlag {
                position,
                name: name.as_str(),
                options,
            }));
        }
        given.sort_by_key(|flag| flag.position);
        Ok(PassFlags(given))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        PassFlags::from_arg_matches(matches).map(|given| *self = given)
    }
}

/// The flags depend on the toolkit, so [`pass_flag`] makes them.
impl Args for PassFlags {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

/// The flag that runs the pass `info`.
pub fn pass_flag(info: &PassInfo) -> Arg {
    let flag = Arg::new(Name::new(&format!("{PASS_ID}{}", info.name)).as_str())
        .long(info.name)
        .action(ArgAction::Append)
        .help(info.summary().trim_end_matches('.'))
        .default_missing_value("");
    match info.options {
        [] => flag.num_args(0),
        [only] if only.name == "file" => flag.value_name("FILE"),
        _ => flag.value_name("OPTIONS").num_args(0..=1).require_equals(true),
    }
}

/// `command` with `--apply-patterns`, and a flag for each pass that `toolkit` or a plugin in
/// `arguments` adds. If one is refused, this has said why and gives the exit status.
pub fn add_shared_pass_flags(
    command: Command,
    toolkit: &Toolkit,
    arguments: &[OsString],
) -> Result<Command, ExitCode> {
    with_added_passes(command, toolkit, arguments).map_err(|error| {
        diagnostic_flags(arguments).show(&error, None);
        Stop::Refused.into()
    })
}

fn with_added_passes(
    mut command: Command,
    toolkit: &Toolkit,
    arguments: &[OsString],
) -> Result<Command> {
    let has_flag = |command: &Command, name: &str| {
        command.get_arguments().any(|flag| flag.get_long() == Some(name))
    };
    if !has_flag(&command, LOAD) {
        return Ok(command);
    }
    let built_in = Toolkit::default();
    let added = toolkit.passes.iter().copied().filter(|info| built_in.pass(info.name).is_none());
    for info in [&APPLY_PATTERNS].into_iter().chain(added) {
        if !has_flag(&command, info.name) {
            command = command.arg(pass_flag(info).help_heading("Extending"));
        }
    }
    let mut loaded: Vec<&Plugin> = Vec::new();
    for path in values_of(LOAD, arguments).chain(values_of(LOAD_ALIAS, arguments)).map(Path::new) {
        let plugin = Plugin::load(path)?;
        if loaded.iter().any(|&earlier| std::ptr::eq(earlier, plugin)) {
            continue;
        }
        loaded.push(plugin);
        for &(info, _) in plugin.passes() {
            if has_flag(&command, info.name) || matches!(info.name, "help" | "version") {
                return Err(Plugin::name_is_taken(path, info));
            }
            command = command.arg(pass_flag(info).help_heading("Passes from plugins"));
        }
    }
    Ok(command)
}

/// How to show a diagnostic that comes before `arguments` can be matched.
fn diagnostic_flags(arguments: &[OsString]) -> DiagnosticFlags {
    let is_json = values_of("diagnostics-format", arguments).last().is_some_and(|it| it == "json");
    DiagnosticFlags::plain(if is_json { Format::Json } else { Format::Human })
}

/// What `arguments` give for `flag`, with one dash or two.
fn values_of<'a>(flag: &'a str, arguments: &'a [OsString]) -> impl Iterator<Item = &'a OsStr> {
    let flags = arguments.iter().enumerate().take_while(|(_, argument)| *argument != "--");
    flags.filter_map(|(position, argument)| {
        let bare = argument.as_bytes().strip_prefix(b"-")?;
        match bare.strip_prefix(b"-").unwrap_or(bare).strip_prefix(flag.as_bytes())? {
            [] => arguments.get(position + 1).map(OsString::as_os_str),
            [b'=', value @ ..] => Some(OsStr::from_bytes(value)),
            _ => None,
        }
    })
}
