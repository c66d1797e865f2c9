//! One line on a terminal that says what a long compilation is doing.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rt_lowering::backend;

/// A compilation that is over sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

/// When the first piece of work began.
static START: LazyLock<Instant> = LazyLock::new(Instant::now);
/// The line that is on the terminal.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// A piece of work. Its line is erased when this is dropped.
pub struct Progress(Option<Ticking>);

struct Ticking {
    bar: ProgressBar,
    /// Nothing is sent: the ticker stops when this is dropped.
    running: Sender<()>,
    ticker: JoinHandle<()>,
}

impl Progress {
    pub fn start(work: &str) -> Progress {
        if !io::stderr().is_terminal() {
            return Progress(None);
        }
        let bar = ProgressBar::hidden().with_elapsed(START.elapsed()).with_message(work.to_owned());
        bar.set_style(style("{spinner} {elapsed:>3} {wide_msg}"));
        let (running, stopped) = mpsc::channel();
        let ticked = bar.clone();
        let ticker = thread::Builder::new().spawn(move || {
            let mut wait = PATIENCE.saturating_sub(START.elapsed());
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                with_shown(|shown| {
                    if shown.replace(ticked.clone()).is_none() {
                        ticked.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    ticked.tick();
                });
                wait = TICK;
            }
        });
        Progress(ticker.ok().map(|ticker| Ticking { bar, running, ticker }))
    }

    /// A function that turns the line into a bar of finished units, if there is a line.
    pub fn counter(&self) -> Option<backend::Progress> {
        let bar = self.0.as_ref()?.bar.clone();
        Some(Arc::new(move |finished: usize, total: usize| {
            bar.set_style(style("{spinner} {elapsed:>3} {msg} {bar:24} {pos}/{len}"));
            bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(state.pos().max(finished as u64));
            });
        }))
    }

    pub fn rename(&self, work: &str) {
        if let Some(Ticking { bar, .. }) = &self.0 {
            bar.set_message(work.to_owned());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let Some(Ticking { bar, running, ticker }) = self.0.take() else { return };
        drop(running);
        _ = ticker.join();
        bar.finish_and_clear();
        with_shown(Option::take);
    }
}

/// Writes `text` while the line is out of the way. Unlike `eprint!`, this does not panic when
/// standard error is closed.
pub fn to_stderr(text: &str) {
    let print = || _ = io::stderr().write_all(text.as_bytes());
    with_shown(|shown| match shown {
        Some(bar) => bar.suspend(print),
        None => print(),
    });
}

fn with_shown<T>(action: impl FnOnce(&mut Option<ProgressBar>) -> T) -> T {
    action(&mut SHOWN.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
