//! Taking a module to upstream and back.
//!
//! Upstream's locations have no room for our spans, so each op and block argument crosses with a
//! ticket instead: the location `"rt":N:0`, where `N` is its place in a table that stays here.

use std::sync::{Arc, Mutex};

use melior::diagnostic::{Diagnostic as TheirDiagnostic, DiagnosticSeverity};
use melior::dialect::DialectRegistry;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use melior::ir::{Location as TheirLocation, Module as TheirModule};
use melior::pass::PassManager;
use melior::{Context, utility};
use rt_ir::{
    Diagnostic, Location, LocationKind, Module, Op, Registry, Result, Severity, Source, Value,
};
use rt_parser::{ParseOptions, PrintOptions};

const TICKET_FILE: &str = "rt";

/// One module's stay upstream.
pub struct Crossing {
    pub context: Context,
    /// Our module as it was, before it got tickets.
    original: Module,
    tickets: Vec<Holder>,
    listener: Listener,
}

/// Collects what upstream says in one context.
pub struct Listener(Arc<Mutex<Vec<Message>>>);

/// What a ticket was given to.
#[derive(Clone, Copy)]
pub enum Holder {
    Op(Op),
    Argument(Value),
}

/// One of upstream's diagnostics, or one of its notes.
pub struct Message {
    severity: Severity,
    text: String,
    /// The first file, line and column of its location.
    pub position: Option<(String, (u32, u32))>,
    notes: Vec<Message>,
}

impl Crossing {
    pub fn new(original: Module) -> Crossing {
        let context = context();
        let listener = Listener::attach(&context);
        Crossing { context, tickets: holders(&original), original, listener }
    }

    /// Upstream's copy of the module, after the passes of `pipeline`. Gives `None` if upstream
    /// refuses; [`Crossing::diagnostics`] then says why.
    pub fn send(&self, pipeline: &str) -> Result<Option<TheirModule<'_>>> {
        let mut ticketed = self.original.clone();
        for (line, &holder) in (0..).zip(&self.tickets) {
            let ticket = Location::new(LocationKind::File {
                file: TICKET_FILE.into(),
                start: (line, 0),
                end: (line, 0),
            });
            match holder {
                Holder::Op(op) => ticketed.set_location(op, ticket),
                Holder::Argument(value) => ticketed.set_value_location(value, ticket),
            }
        }
        let mut options = PrintOptions::default().without_weights();
        (options.generic, options.debug_info, options.renumber) = (true, true, true);
        let passes = pass_manager(&self.context, pipeline)?;
        let parsed = TheirModule::parse(
            &self.context,
            &rt_parser::print_op(&ticketed, ticketed.root(), &options),
        );
        Ok(parsed.and_then(|mut theirs| passes.run(&mut theirs).ok().map(|()| theirs)))
    }

    /// `theirs` as a module of ours, with the original's weights, source, locations and names.
    pub fn receive(&self, theirs: &TheirModule) -> Result<Module> {
        let mut registry = self.original.registry().clone();
        let ops = self.original.walk(self.original.root());
        ops.into_iter()
            .filter_map(|op| self.original.kind(op).info())
            .for_each(|info| registry.register_op(info));
        let mut module = translate(theirs, &registry)?;
        holders(&module).into_iter().for_each(|holder| self.restore(&mut module, holder));
        self.original.weights().for_each(|(name, data)| module.set_weight(name, data.clone()));
        module.drop_unused_weights();
        let blank = || Arc::new(Source::new("upstream", ""));
        module.set_source(self.original.source().cloned().unwrap_or_else(blank));
        Ok(module)
    }

    /// What upstream has said so far, at our own locations.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.listener.diagnostics(|message| self.location(ticket(message.position.as_ref())))
    }

    /// Like [`Crossing::diagnostics`], after a failure: there is at least one error.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.diagnostics();
        if diagnostics.iter().all(|diagnostic| diagnostic.severity() != Severity::Error) {
            diagnostics.push(Diagnostic::error(
                "upstream::said",
                "a pass of upstream's failed without saying why",
            ));
        }
        diagnostics
    }

    /// Where the op with upstream's `location` came from.
    pub fn origin(&self, location: TheirLocation) -> Location {
        self.location(ticket(position(location).as_ref())).unwrap_or_default()
    }

    fn location(&self, ticket: Option<usize>) -> Option<Location> {
        Some(match *self.tickets.get(ticket?)? {
            Holder::Op(op) => self.original.location(op),
            Holder::Argument(value) => self.original.value_location(value),
        })
    }

    /// Trades the ticket of `holder`, which is in the returned `module`, for what it stood for.
    fn restore(&self, module: &mut Module, holder: Holder) {
        let (written, values) = match holder {
            Holder::Op(op) => (module.location(op), module.results(op).collect()),
            Holder::Argument(value) => (module.value_location(value), vec![value]),
        };
        let tickets = our_tickets(written);
        let location = tickets
            .iter()
            .filter_map(|&ticket| self.location(Some(ticket)))
            .reduce(Location::fuse)
            .unwrap_or_default();
        match holder {
            Holder::Op(op) => module.set_location(op, location),
            Holder::Argument(value) => module.set_value_location(value, location),
        }
        let former = match (holder, tickets.first().and_then(|&ticket| self.tickets.get(ticket))) {
            (Holder::Op(op), Some(&Holder::Op(former)))
                if module.op_name(op) == self.original.op_name(former) =>
            {
                self.original.results(former).collect()
            }
            (Holder::Argument(_), Some(&Holder::Argument(former))) => vec![former],
            _ => Vec::new(),
        };
        for (position, value) in values.into_iter().enumerate() {
            module.set_value_name(
                value,
                former.get(position).and_then(|&former| self.original.value_name(former)),
            );
        }
    }
}

impl Listener {
    pub fn attach(context: &Context) -> Listener {
        let heard = Arc::<Mutex<Vec<_>>>::default();
        let shared = Arc::clone(&heard);
        context.attach_diagnostic_handler(move |diagnostic| {
            shared.lock().map(|mut heard| heard.push(message(&diagnostic))).is_ok()
        });
        Listener(heard)
    }

    /// What upstream has said since the last call. `locate` gives our location for a message.
    pub fn diagnostics(&self, locate: impl Fn(&Message) -> Option<Location>) -> Vec<Diagnostic> {
        let heard = self.0.lock().map(|mut heard| std::mem::take(&mut *heard)).unwrap_or_default();
        let each = heard.iter().map(|message| {
            let mut diagnostic = Diagnostic::new(message.severity, "upstream::said", &message.text);
            if let Some(location) = locate(message) {
                diagnostic = diagnostic.with_label(location, "upstream points here");
            }
            // This note repeats, in upstream's numbering, the op that we already show.
            let notes =
                message.notes.iter().filter(|note| !note.text.starts_with("see current operation"));
            notes.fold(diagnostic, |diagnostic, note| match locate(note) {
                Some(location) => diagnostic.with_label(location, &note.text),
                None => diagnostic.with_help(note.text.clone()),
            })
        });
        each.collect()
    }
}

/// `theirs` as a module of ours, with upstream's locations and names.
pub fn translate(theirs: &TheirModule, registry: &Registry) -> Result<Module> {
    let flags =
        OperationPrintingFlags::new().print_generic_operation_form().enable_debug_info(true, false);
    let text = theirs.as_operation().to_string_with_flags(flags).map_err(unreadable)?;
    let mut options = ParseOptions::default();
    (options.allow_unregistered, options.is_verified_upstream) = (true, true);
    let source = Arc::new(Source::new("upstream", text));
    rt_parser::parse(&source, registry, &options).map_err(|errors| unreadable(errors[0].message()))
}

/// A context that knows all of upstream's dialects and passes, and tolerates ours.
pub fn context() -> Context {
    let registry = DialectRegistry::new();
    utility::register_all_dialects(&registry);
    utility::register_all_passes();
    let context = Context::new_with_registry(&registry, false);
    context.set_allow_unregistered_dialects(true);
    utility::register_all_llvm_translations(&context);
    context
}

pub fn pass_manager<'c>(context: &'c Context, pipeline: &str) -> Result<PassManager<'c>> {
    let anchored = match pipeline.trim() {
        anchored if anchored.starts_with("builtin.module(") => anchored.to_owned(),
        passes => format!("builtin.module({passes})"),
    };
    let manager = PassManager::new(context);
    let parsed = utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &anchored);
    parsed.map(|()| manager).map_err(|error| {
        // Upstream's message starts with a made-up file name, and goes on to quote the pipeline.
        let error = error.to_string();
        let reason =
            error.rsplit("error: ").next().and_then(|rest| rest.lines().next()).unwrap_or_default();
        Diagnostic::error(
            "upstream::pipeline",
            format!("upstream cannot read `{pipeline}`: {reason}"),
        )
        .with_help("`mlir-opt --list-passes` names its passes")
    })
}

pub fn holders(module: &Module) -> Vec<Holder> {
    let of_op = |op| {
        let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
        let arguments = blocks.flat_map(|&block| module.arguments(block));
        arguments.map(|&value| Holder::Argument(value)).chain([Holder::Op(op)])
    };
    module.walk(module.root()).into_iter().flat_map(of_op).collect()
}

/// The tickets in a location that has come back, which passes may have combined.
fn our_tickets(location: Location) -> Vec<usize> {
    match location.kind() {
        Some(LocationKind::File { file, start, .. }) if &**file == TICKET_FILE => {
            vec![start.0 as usize]
        }
        Some(LocationKind::Fused(parts) | LocationKind::FusedWith(_, parts)) => {
            parts.iter().copied().flat_map(our_tickets).collect()
        }
        Some(&(LocationKind::NamedAt(_, inner) | LocationKind::CallSite { callee: inner, .. })) => {
            our_tickets(inner)
        }
        _ => Vec::new(),
    }
}

/// The first `"file":line:column` in `location`.
fn position(location: TheirLocation) -> Option<(String, (u32, u32))> {
    let text = location.to_string();
    let (before, after) = text.split_once("\":")?;
    let mut numbers = after.split(|c: char| !c.is_ascii_digit()).map(|digits| digits.parse().ok());
    Some((before.rsplit_once('"')?.1.to_owned(), (numbers.next()??, numbers.next()??)))
}

fn ticket(position: Option<&(String, (u32, u32))>) -> Option<usize> {
    let (file, (line, _)) = position?;
    if file == TICKET_FILE { Some(*line as usize) } else { None }
}

fn message(diagnostic: &TheirDiagnostic) -> Message {
    let severity = match diagnostic.severity() {
        DiagnosticSeverity::Error => Severity::Error,
        DiagnosticSeverity::Warning => Severity::Warning,
        DiagnosticSeverity::Note | DiagnosticSeverity::Remark => Severity::Remark,
    };
    let notes = (0..diagnostic.note_count()).flat_map(|position| diagnostic.note(position));
    Message {
        severity,
        text: diagnostic.to_string(),
        position: position(diagnostic.location()),
        notes: notes.map(|note| message(&note)).collect(),
    }
}

pub fn unreadable(why: impl ToString) -> Diagnostic {
    Diagnostic::error(
        "upstream::said",
        format!("cannot read what upstream printed: {}", why.to_string()),
    )
}
