//! The user's command, and whether it still fails as it first did.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex_lite::{Captures, Regex};
use rt_ir::{Diagnostic, Result};

use rt_compiler::files::Scratch;

/// What tells one failure from another: a diagnostic's code, or the place of a panic.
static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let causes =
        r#"error\[[\w:]+\]|"code":"[\w:]+"(?:.*"severity":"error")|panicked at [^\s:]+:\d+"#;
    Regex::new(causes).expect("it is valid")
});

/// A wrong answer is the same failure only if it is wrong in the same way: almost any edit gives
/// some wrong answer.
static WRONG_ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    let codes = "(?:run::mismatch|semantics::differs)";
    let headlines = format!(r#"error\[{codes}\].*|"code":"{codes}".*"message":"[^"]*""#);
    Regex::new(&headlines).expect("it is valid")
});

static FRACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+\.\d+(?:e[+-]?\d+)?").expect("it is valid"));

/// How much of a test's output is looked at, and how many of its lines a diagnostic quotes.
const MAX_OUTPUT_BYTES: u64 = 1 << 24;
const QUOTED_LINES: usize = 5;

pub struct Test {
    command: String,
    /// Holds the candidate, and whatever a test leaves in its temporary folder.
    folder: Scratch,
    pattern: Option<Regex>,
    limit: Option<Duration>,
    /// How the first run ended.
    failure: Option<Ending>,
    pub runs: usize,
}

#[derive(PartialEq)]
enum Ending {
    Exited { status: i32, cause: String, difference: Option<String> },
    Stopped,
}

impl Test {
    pub fn new(command: &str, pattern: Option<Regex>, limit: Option<Duration>) -> Result<Test> {
        let folder = Scratch::new("rt-reduce-").map_err(cannot_run)?;
        let path = folder.path().join("candidate.mlir");
        let path = path.to_string_lossy();
        let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
        let path =
            if is_plain { path.into() } else { format!("'{}'", path.replace('\'', r"'\''")) };
        let command = if command.contains("{}") {
            command.replace("{}", &path)
        } else {
            format!("{command} {path}")
        };
        Ok(Test { command, folder, pattern, limit, failure: None, runs: 0 })
    }

    /// Runs the test on the whole model, and says what failure is to be kept.
    pub fn start(&mut self, model: &str) -> Result<String> {
        let start = Instant::now();
        let (ending, output) = self.run(model).map_err(cannot_run)?;
        self.limit.get_or_insert(Duration::from_secs(10) + 10 * start.elapsed());
        let refuse = |problem: String| {
            let said = output.lines().take(QUOTED_LINES).collect::<Vec<_>>().join("\n");
            let error = Diagnostic::error("reduce::test", problem);
            Err(if said.is_empty() { error } else { error.with_help(format!("it said: {said}")) })
        };
        let told = match (&ending, &self.pattern) {
            (Ending::Exited { status: 0, .. }, _) => {
                let error =
                    Diagnostic::error("reduce::test", "the test succeeds on the whole model");
                return Err(error.with_help("if success is what you look for, start it with `!`"));
            }
            // The shell's own, for a command that it cannot find or start.
            (Ending::Exited { status: 126 | 127, .. }, _) => {
                return refuse("the test cannot be run".into());
            }
            (_, Some(pattern)) if !pattern.is_match(&output) => {
                return refuse(format!(
                    "the test fails, but its output does not match `{pattern}`"
                ));
            }
            (_, Some(pattern)) => format!("output that matches `{pattern}`"),
            (Ending::Stopped, _) => "a test that does not end in time".to_owned(),
            (Ending::Exited { status, cause, .. }, _) if cause.is_empty() => {
                format!("exit status {status}")
            }
            (Ending::Exited { status, cause, difference: Some(_) }, _) => {
                format!("exit status {status} and `{cause}`, with the same difference")
            }
            (Ending::Exited { status, cause, .. }, _) => {
                format!("exit status {status} and `{cause}`")
            }
        };
        self.failure = Some(ending);
        Ok(told)
    }

    pub fn still_fails(&mut self, candidate: &str) -> Result<bool> {
        let (ending, output) = self.run(candidate).map_err(cannot_run)?;
        Ok(match (&self.pattern, &ending) {
            (Some(pattern), Ending::Exited { status, .. }) => {
                *status != 0 && pattern.is_match(&output)
            }
            _ => Some(ending) == self.failure,
        })
    }

    fn run(&mut self, candidate: &str) -> io::Result<(Ending, String)> {
        self.runs += 1;
        let (folder, log) = (self.folder.path(), self.folder.path().join("output"));
        fs::write(folder.join("candidate.mlir"), candidate)?;
        // `timeout` kills all that the shell has started, and does so even if we are killed first.
        let mut command = Command::new(if self.limit.is_some() { "timeout" } else { "sh" });
        if let Some(limit) = self.limit {
            command.args(["-s", "KILL", &limit.as_secs_f64().to_string(), "sh"]);
        }
        let out = File::create(&log)?;
        command.args(["-c", &self.command]).env("TMPDIR", folder).env("NO_COLOR", "1");
        let start = Instant::now();
        let status = command.stdin(Stdio::null()).stdout(out.try_clone()?).stderr(out).status()?;

        let mut output = Vec::new();
        io::copy(&mut io::Read::take(File::open(&log)?, MAX_OUTPUT_BYTES), &mut output)?;
        let output = String::from_utf8_lossy(&output).into_owned();
        if self.limit.is_some_and(|limit| !limit.is_zero() && start.elapsed() >= limit) {
            return Ok((Ending::Stopped, output));
        }
        // A shell reports a signal in this way, unless the command has taken its place.
        let status = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default());
        let cause = CAUSE.find(&output).and_then(|found| found.as_str().split(',').next());
        let cause = cause.unwrap_or_default().to_owned();
        Ok((Ending::Exited { status, cause, difference: difference(&output) }, output))
    }
}

/// How `output` says that an answer is wrong, with two digits of each number: sums in another order
/// change the rest.
fn difference(output: &str) -> Option<String> {
    let headline = WRONG_ANSWER.find(output)?.as_str();
    let said = headline.rsplit(r#""message":"#).next()?;
    let rounded = |found: &Captures| format!("{:.1e}", found[0].parse().unwrap_or(f64::NAN));
    Some(FRACTION.replace_all(said, rounded).into_owned())
}

fn cannot_run(error: io::Error) -> Diagnostic {
    Diagnostic::error("reduce::test", format!("the test cannot be run: {error}"))
}
