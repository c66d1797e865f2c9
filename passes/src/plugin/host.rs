//! Running a plugin's pass.

use std::cell::RefCell;
use std::ffi::c_void;

use rt_ir::{Diagnostic, Module, Name, Op, Result, Severity, Source, Traits};
use rt_runtime::Blob;
use rustc_hash::FxHashSet;

use super::abi::{self, Bytes, Call, Entry, Loan, Slice};
use super::{Plugin, RELEASE, crossing};
use crate::{Options, Pass, PassContext};

struct PluginPass {
    plugin: &'static Plugin,
    pass: &'static abi::Pass,
    options: Options,
}

/// What a call lends to the plugin.
#[derive(Default)]
struct Request<'a> {
    ir: &'a str,
    root: usize,
    source: Option<&'a Source>,
    weights: Vec<(Name, Blob)>,
}

/// What the plugin gives back.
#[derive(Default)]
struct Reply {
    ir: Option<String>,
    weights: Vec<(Name, Blob)>,
    diagnostics: Vec<Diagnostic>,
    counts: Vec<(Name, usize)>,
}

/// What [`Call::host`] points to.
struct Host<'a> {
    pass: &'static str,
    weights: &'a [(Name, Blob)],
    reply: RefCell<Reply>,
}

/// Makes the `pass` of `plugin`, if that accepts the `options`.
pub fn create(
    plugin: &'static Plugin,
    pass: &'static abi::Pass,
    options: Options,
) -> Result<Box<dyn Pass>> {
    let created = PluginPass { plugin, pass, options };
    let reply = created.call(pass.check, &Request::default());
    reply.diagnostics.into_iter().find(is_error).map_or(Ok(Box::new(created)), Err)
}

impl Pass for PluginPass {
    fn carries_attributes(&self) -> bool {
        false
    }

    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let position = module.walk(module.root()).into_iter().position(|op| op == root);
        let position = position.filter(|_| module.has_traits(root, Traits::ISOLATED));
        let position = position.ok_or_else(|| {
            Diagnostic::error("pass::pipeline", "a plugin's pass runs on a module or a function")
        })?;
        let ir = crossing::write(module.clone());
        let request = Request {
            ir: &ir,
            root: position,
            source: module.source().map(|source| &**source),
            weights: module.weights().map(|(name, bytes)| (name, bytes.clone())).collect(),
        };
        let mut reply = self.call(self.pass.run, &request);

        reply.counts.iter().for_each(|&(name, amount)| cx.count(name.as_str(), amount));
        if !reply.diagnostics.iter().any(is_error) {
            reply.weights.into_iter().for_each(|(name, bytes)| module.set_weight(name, bytes));
            let changed = reply.ir.filter(|text| *text != ir);
            let faults = changed.and_then(|text| self.adopt(module, root, position, text).err());
            let invalid = |fault| self.blame(crossing::invalid(self.options.pass(), fault));
            reply.diagnostics.extend(faults.into_iter().flatten().map(invalid));
        }
        reply.diagnostics.into_iter().for_each(|diagnostic| cx.emit(diagnostic));
        Ok(())
    }
}

impl PluginPass {
    fn call(&self, entry: Option<Entry>, request: &Request) -> Reply {
        let Some(entry) = entry else { return Reply::default() };
        let Request { weights, source, .. } = request;
        let host = Host { pass: self.options.pass(), weights, reply: RefCell::default() };
        let options: Vec<Bytes> = self.options.entries().map(|(_, value)| value.into()).collect();
        let names: Vec<Bytes> = weights.iter().map(|(name, _)| name.as_str().into()).collect();
        let call = Call {
            host: std::ptr::from_ref(&host).cast(),
            release: RELEASE.into(),
            options: Slice::new(&options),
            ir: request.ir.into(),
            root: request.root,
            source_name: source.map_or("", |source| &source.name).into(),
            source: source.map_or("", |source| &source.text).into(),
            weights: Slice::new(&names),
            borrow_weight,
            set_ir,
            set_weight,
            report,
            count,
        };
        // SAFETY: the plugin has our version of the interface, and all that the call points to
        // outlives it.
        unsafe { entry(self.pass.data, &call) };
        let mut reply = host.reply.into_inner();
        reply.diagnostics = reply.diagnostics.into_iter().map(|each| self.blame(each)).collect();
        reply
    }

    /// Makes `root` what the op at `position` of `text` is, if all of that is valid.
    fn adopt(
        &self,
        module: &mut Module,
        root: Op,
        position: usize,
        text: String,
    ) -> Result<(), Vec<Diagnostic>> {
        let text = Source::new(format!("the IR from --{}", self.options.pass()), text);
        let theirs = crossing::read(text, module.source().cloned(), self.options.dialects())?;
        let fault = |message: String| Diagnostic::error("plugin::invalid", message);
        let was_unknown: FxHashSet<_> = unknown_ops(module).map(|op| module.op_name(op)).collect();
        if let Some(op) = unknown_ops(&theirs).find(|&op| !was_unknown.contains(theirs.op_name(op)))
        {
            let error = fault(format!("this tool does not know the op `{}`", theirs.op_name(op)));
            return Err(vec![error.with_label(theirs.location(op), "it was made for this")]);
        }
        rt_ir::verify(&theirs)?;
        let name = module.op_name(root);
        let new = theirs.walk(theirs.root()).get(position).copied();
        let new = new.filter(|&op| theirs.op_name(op) == name);
        let new = new.ok_or_else(|| vec![fault(format!("the `{name}` that it ran on is gone"))])?;
        let lost = |&(name, _): &(Name, _)| module.weight(name).is_none();
        let were_lost: Vec<_> = module.used_weights().into_iter().filter(lost).collect();
        let is_newly_lost = |it: &(Name, _)| lost(it) && were_lost.iter().all(|old| old.0 != it.0);
        if let Some((name, _)) = theirs.used_weights().into_iter().find(is_newly_lost) {
            return Err(vec![fault(format!("it names the weight `{name}`, but did not give it"))]);
        }
        module.replace_contents(root, &theirs, new);
        module.drop_unused_weights();
        Ok(())
    }

    fn blame(&self, diagnostic: Diagnostic) -> Diagnostic {
        if !is_error(&diagnostic) {
            return diagnostic;
        }
        let (name, path) = (self.options.pass(), self.plugin.path().display());
        diagnostic.with_help(format!("`--{name}` is from the plugin `{path}`"))
    }
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity() == Severity::Error
}

fn unknown_ops(module: &Module) -> impl Iterator<Item = Op> {
    module.walk(module.root()).into_iter().filter(|&op| module.kind(op).info().is_none())
}

/// # Safety
/// `host` is that of a call which is running on this thread.
unsafe fn host_at<'a>(host: *const c_void) -> &'a Host<'a> {
    // SAFETY: `PluginPass::call` made it from a `Host`.
    unsafe { &*host.cast() }
}

unsafe extern "C" fn borrow_weight(host: *const c_void, index: usize) -> Loan {
    // SAFETY: the header requires it.
    let weight = unsafe { host_at(host) }.weights.get(index);
    Loan::new(weight.map_or_else(|| Blob::new([]), |(_, bytes)| bytes.clone()))
}

unsafe extern "C" fn set_ir(host: *const c_void, ir: Bytes) {
    // SAFETY: the header requires it.
    unsafe { host_at(host) }.reply.borrow_mut().ir = Some(ir.text().into());
}

unsafe extern "C" fn set_weight(host: *const c_void, name: Bytes, bytes: Bytes) {
    let copy = Blob::filled(bytes.items().len(), |copy| copy.copy_from_slice(bytes.items()));
    // SAFETY: the header requires it.
    unsafe { host_at(host) }.reply.borrow_mut().weights.push((Name::new(&name.text()), copy));
}

unsafe extern "C" fn count(host: *const c_void, name: Bytes, amount: usize) {
    // SAFETY: the header requires it.
    unsafe { host_at(host) }.reply.borrow_mut().counts.push((Name::new(&name.text()), amount));
}

unsafe extern "C" fn report(host: *const c_void, theirs: &abi::Diagnostic) {
    // SAFETY: the header requires it.
    let host = unsafe { host_at(host) };
    let severity = abi::SEVERITIES.get(theirs.severity as usize).unwrap_or(&Severity::Error);
    let message = theirs.message.text();
    let mut ours = match (severity, Name::new(&theirs.code.text()).as_str()) {
        (Severity::Remark, "remark::missed") => Diagnostic::missed(host.pass, message),
        (Severity::Remark, "remark::passed") => Diagnostic::passed(host.pass, message),
        (&severity, code) => Diagnostic::new(severity, code, message),
    };
    for label in theirs.labels.items() {
        ours = ours.with_label(crossing::read_location(&label.location.text()), label.text.text());
    }
    let ours = theirs.help.items().iter().fold(ours, |ours, help| ours.with_help(help.text()));
    host.reply.borrow_mut().diagnostics.push(ours);
}
