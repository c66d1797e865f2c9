//! A plugin's side of the boundary, for `export_plugin!`.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use rt_ir::{Diagnostic, Module, Name, Registry, Result, Severity, Source};
use rt_runtime::Blob;

use super::abi::{self, Bytes, Call, Slice};
use super::{RELEASE, crossing, panics};
use crate::{ExtensionPoint, Options, Pass, PassContext, PassInfo};

/// A pass, and its place in the default pipeline.
pub type Export = (&'static PassInfo, Option<ExtensionPoint>);

/// The dialects that this library knows. One that exports dialects has set it before any pass runs.
pub(super) static DIALECTS: OnceLock<Registry> = OnceLock::new();

/// The `RtPlugin` of this library, which holds `exports`.
pub fn describe(exports: &[Export]) -> *const c_void {
    static PLUGIN: OnceLock<abi::Plugin> = OnceLock::new();
    let plugin = PLUGIN.get_or_init(|| {
        let passes = exports.iter().map(describe_pass).collect::<Vec<_>>().leak();
        let header = abi::Header { version: abi::VERSION, release: RELEASE.into() };
        abi::Plugin { header, passes: Slice::new(passes) }
    });
    std::ptr::from_ref(plugin).cast()
}

fn describe_pass(&(info, point): &Export) -> abi::Pass {
    let options = info.options.iter().map(|option| abi::PassOption {
        name: option.name.into(),
        default: option.default.into(),
        doc: option.doc.into(),
    });
    abi::Pass {
        name: info.name.into(),
        doc: info.doc.into(),
        point: point.map_or("", ExtensionPoint::name).into(),
        options: Slice::new(options.collect::<Vec<_>>().leak()),
        data: std::ptr::from_ref(info).cast(),
        check: Some(check),
        run: Some(run),
    }
}

unsafe extern "C" fn check(data: *const c_void, call: &Call) {
    // SAFETY: the host hands back the `data` of `describe_pass`.
    let info = unsafe { &*data.cast::<PassInfo>() };
    guarded(info, call, || create(info, call).map(drop).map_err(|error| vec![error]));
}

unsafe extern "C" fn run(data: *const c_void, call: &Call) {
    // SAFETY: as in `check`.
    let info = unsafe { &*data.cast::<PassInfo>() };
    guarded(info, call, || transform(info, call));
}

/// Runs `work`, and reports its errors or its panic, which must not reach the host.
fn guarded(info: &PassInfo, call: &Call, work: impl FnOnce() -> Result<(), Vec<Diagnostic>>) {
    let outcome = panics::catch(&format!("--{}", info.name), work);
    let outcome = outcome.unwrap_or_else(|panic| Err(vec![panic]));
    outcome.err().iter().flatten().for_each(|error| report(call, error));
}

fn create(info: &PassInfo, call: &Call) -> Result<Box<dyn Pass>> {
    let mut options = Options::defaults(info);
    for (option, value) in info.options.iter().zip(call.options.items()) {
        options.set(option.name, &value.text());
    }
    (info.create)(&options)
}

fn transform(info: &PassInfo, call: &Call) -> Result<(), Vec<Diagnostic>> {
    let pass = create(info, call).map_err(|error| vec![error])?;
    let before = receive(info, call).map_err(|error| vec![error])?;
    let (mut module, mut cx) = (before.clone(), PassContext::default());
    let root = module.walk(module.root())[call.root];
    if let Err(error) = pass.run(&mut cx, &mut module, root) {
        cx.emit(error);
    }
    for &(name, amount) in cx.counts() {
        // SAFETY: the call is still running, on this thread.
        unsafe { (call.count)(call.host, name.into(), amount) }
    }
    let diagnostics = cx.take_diagnostics();
    diagnostics.iter().for_each(|diagnostic| report(call, diagnostic));
    if diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error) {
        return Ok(());
    }
    // Broken IR may not print as text that reads back, so its faults are best told from here. A
    // module that never passed has ops that only the host can judge.
    if let Err(faults) = rt_ir::verify(&module)
        && rt_ir::verify(&before).is_ok()
    {
        return Err(faults.into_iter().map(|fault| crossing::invalid(info.name, fault)).collect());
    }
    send(call, &before, module);
    Ok(())
}

fn receive(info: &PassInfo, call: &Call) -> Result<Module> {
    let text = Source::new("the IR for the plugin", call.ir.text());
    let source = Source::new(call.source_name.text(), call.source.text());
    let module =
        crossing::read(text, Some(Arc::new(source)), DIALECTS.get_or_init(rt_dialects::registry));
    let mut module = module.map_err(|faults| {
        let message = format!("`--{}` cannot read this IR: {}", info.name, faults[0].message());
        Diagnostic::error("plugin::version", message).with_help(format!(
            "it was built with rt {RELEASE}, and this is rt {}; build it again",
            call.release.text()
        ))
    })?;
    for (index, name) in call.weights.items().iter().enumerate() {
        // SAFETY: the call is still running, on this thread, and has a weight at `index`.
        let loan = unsafe { (call.borrow_weight)(call.host, index) };
        module.set_weight(Name::new(&name.text()), Blob::new(loan));
    }
    Ok(module)
}

fn send(call: &Call, before: &Module, module: Module) {
    for (name, bytes) in module.weights() {
        if before.weight(name).is_none_or(|old| old.as_ptr_range() != bytes.as_ptr_range()) {
            // SAFETY: the call is still running, on this thread.
            unsafe { (call.set_weight)(call.host, name.as_str().into(), Slice::new(bytes)) }
        }
    }
    // SAFETY: as above.
    unsafe { (call.set_ir)(call.host, crossing::write(module).as_str().into()) }
}

fn report(call: &Call, diagnostic: &Diagnostic) {
    // A label in some other file can only cross as words.
    let texts =
        diagnostic.labels().iter().map(|label| match (&label.source, label.location.span()) {
            (Some(source), Some(span)) => {
                let (line, column) = source.position(span.start);
                (String::new(), format!("{}:{line}:{column}: {}", source.name, label.text))
            }
            _ => (crossing::write_location(label.location), label.text.clone()),
        });
    let texts: Vec<_> = texts.collect();
    let labels = texts.iter().map(|(location, text)| abi::Label {
        location: location.as_str().into(),
        text: text.as_str().into(),
    });
    let labels: Vec<_> = labels.collect();
    let help: Vec<String> = diagnostic.help().iter().map(ToString::to_string).collect();
    let help: Vec<Bytes> = help.iter().map(|help| help.as_str().into()).collect();
    let severity = abi::SEVERITIES.iter().position(|&each| each == diagnostic.severity());
    let diagnostic = abi::Diagnostic {
        severity: severity.unwrap_or_default() as u32,
        code: diagnostic.code().into(),
        message: diagnostic.message().into(),
        labels: Slice::new(&labels),
        help: Slice::new(&help),
    };
    // SAFETY: the call is still running, on this thread.
    unsafe { (call.report)(call.host, &diagnostic) }
}
