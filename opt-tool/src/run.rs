//! `rt-run`.

mod expect;
mod flags;
mod inputs;
mod measure;
mod precompiled;
mod report;
mod summary;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

use clap::CommandFactory;
use rt_compiler::files::write_whole;
use rt_compiler::opencl::Device;
use rt_compiler::{CompiledModel, Linkage, Tensor, Toolkit};
use rt_lowering::backend;

use self::flags::RunFlags;
use self::report::Report;
use crate::session::Session;
use crate::status::Outcome;
use crate::{arguments, arrays};
use rt_compiler::semantics::Sample;

/// Runs `rt-run` with the dialects and passes of `toolkit`. The first argument is the tool's name.
pub fn run_main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    arguments::with_flags(RunFlags::command(), toolkit, arguments, |flags: RunFlags, _| {
        Session::run(toolkit, &flags.common, |session| run(session, &flags))
    })
}

fn run(session: &mut Session, flags: &RunFlags) -> Outcome {
    if flags.list_devices {
        return list_devices(session);
    }
    check_backend(session, flags).map_err(|error| session.misused(error))?;
    let given = session.check(arrays::read(&flags.inputs, "input"))?;
    session.watcher.instruments.sample =
        Sample { given: given.clone(), seed: flags.common.model.seed };
    let expected = session.check(arrays::read(&flags.expect.files, "output"))?;

    let start = Instant::now();
    let (model, inputs) = if Linkage::of(&flags.model).is_some() {
        precompiled::load(session, flags, &given)?
    } else {
        compile(session, flags, &given)?
    };
    let compile_time = start.elapsed();
    let ports = &model.signature().outputs;
    let expected = session.check(expect::positions(ports, expected))?;

    let measured = session.timed("Running", |_| measure::run(&model, &inputs, flags));
    let measured = session.check(measured)?;
    let (folder, archive) = (flags.output_dir.as_deref(), flags.archive.as_deref());
    session.check(arrays::write_outputs(folder, archive, ports, &measured.outputs))?;
    let report = Report { model: &model, compile_time, measured: &measured };
    let text = if flags.json { report.json() } else { report.text(flags.bench.is_some()) };
    session.check(write_whole(None, |out| out.write_all(text.as_bytes())))?;
    let mismatches = flags.expect.check(ports, &measured.outputs, &expected);
    if mismatches.is_empty() { Ok(()) } else { Err(session.refuse(mismatches)) }
}

/// Refuses a back end that cannot do what is asked, before the model is read.
fn check_backend(session: &Session, flags: &RunFlags) -> rt_compiler::Result<()> {
    let Some(name) = &flags.backend else { return Ok(()) };
    let mut options = backend::Options::default();
    options.profile = flags.profile;
    Ok(session.toolkit.backend(name)?.check(&options)?)
}

/// The model, and one tensor for each of its inputs.
fn compile(
    session: &mut Session,
    flags: &RunFlags,
    given: &[(String, Tensor)],
) -> Outcome<(CompiledModel, Vec<Tensor>)> {
    let options = session.check(flags.compile_options())?;
    let (model, inputs) = inputs::load_for(session, flags, given)?;
    let compiled = model.compile_with(&options, &mut session.extensions, &mut session.watcher);
    Ok((session.check(compiled)?, inputs))
}

fn list_devices(session: &mut Session) -> Outcome {
    let devices = session.check(Device::all())?;
    let lines = devices.iter().enumerate().map(|(number, device)| format!("{number}  {device}\n"));
    let text: String = lines.collect();
    session.check(write_whole(None, |out| out.write_all(text.as_bytes())))
}
