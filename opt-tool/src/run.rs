//! `rt-run`.

mod expect;
mod flags;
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
use rt_compiler::{CompiledModel, Linkage, Model, Stage, Tensor, Toolkit};
use rt_lowering::backend;

use self::flags::RunFlags;
use self::measure::Measured;
use self::report::Report;
use crate::report_file::ReportFile;
use crate::session::Session;
use crate::status::Outcome;
use crate::{arguments, arrays, inputs};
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
    session.protect(&flags.model, flags.debug_text.as_deref())?;
    session.protect(&flags.model, flags.report.as_deref())?;
    let given = session.check(arrays::read(&flags.inputs, "input"))?;
    session.watcher.instruments.sample =
        Sample { given: given.clone(), seed: flags.common.model.seed };
    let expected = session.check(arrays::read(&flags.expect.files, "output"))?;

    let start = Instant::now();
    if Linkage::of(&flags.model).is_some() {
        let (model, inputs) = precompiled::load(session, flags, &given)?;
        let measured = execute(session, flags, &model, &inputs, start, &expected)?;
        return check(session, flags, &model, &measured, expected);
    }
    let options = session.check(flags.compile_options())?;
    let (mut model, inputs) = inputs::load_for(session, &flags.model, flags.fit(), &given)?;
    let compile_and_run = |session: &mut Session, model: Model| {
        let compiled = model.compile_with(&options, &mut session.extensions, &mut session.watcher);
        let compiled = session.check(compiled)?;
        let measured = execute(session, flags, &compiled, &inputs, start, &expected)?;
        Ok((compiled, measured))
    };
    let (compiled, measured) = match &flags.report {
        None => compile_and_run(session, model)?,
        Some(path) => {
            let report = ReportFile::start(session, path, Some(&flags.model), &model)?;
            let lowered = session.lower(&mut model, Stage::Vector);
            let outcome = lowered.and_then(|()| compile_and_run(session, model.clone()));
            let times = outcome.iter().flat_map(|(compiled, measured)| {
                compiled.kernels().iter().zip(measured.kernels.iter().copied())
            });
            report.finish(session, &model, &times.collect::<Vec<_>>())?;
            outcome?
        }
    };
    check(session, flags, &compiled, &measured, expected)
}

/// Runs `model`, whose making began at `start`, and prints and writes what it gives.
fn execute(
    session: &mut Session,
    flags: &RunFlags,
    model: &CompiledModel,
    inputs: &[Tensor],
    start: Instant,
    expected: &[(String, Tensor)],
) -> Outcome<Measured> {
    let compile_time = start.elapsed();
    let ports = &model.signature().outputs;
    // A misnamed output is told before a long run.
    session.check(expect::positions(ports, expected.to_vec()))?;

    let measured = session.timed("Running", |_| measure::run(model, inputs, flags));
    let measured = session.check(measured)?;
    let (folder, archive) = (flags.output_dir.as_deref(), flags.archive.as_deref());
    session.check(arrays::write_outputs(folder, archive, ports, &measured.outputs))?;
    let report = Report { model, compile_time, measured: &measured };
    let text = if flags.json { report.json() } else { report.text(flags.bench.is_some()) };
    session.check(write_whole(None, |out| out.write_all(text.as_bytes())))?;
    Ok(measured)
}

/// Fails unless the outputs are as `--expect` says.
fn check(
    session: &mut Session,
    flags: &RunFlags,
    model: &CompiledModel,
    measured: &Measured,
    expected: Vec<(String, Tensor)>,
) -> Outcome {
    let ports = &model.signature().outputs;
    let expected = session.check(expect::positions(ports, expected))?;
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

fn list_devices(session: &mut Session) -> Outcome {
    let devices = session.check(Device::all())?;
    let lines = devices.iter().enumerate().map(|(number, device)| format!("{number}  {device}\n"));
    let text: String = lines.collect();
    session.check(write_whole(None, |out| out.write_all(text.as_bytes())))
}
