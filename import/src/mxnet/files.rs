//! Finds both files of a model from the name of either.

use std::collections::HashMap;
use std::path::Path;

use rt_runtime::Tensor;

use super::params;
use super::symbol::Symbol;
use crate::refusal::{Reason, Refusal, Result, list};
use crate::{file, side_file};

/// The graph, and the weights by name; or why there are none, which matters if any is needed.
pub fn read(path: &Path) -> Result<(Symbol, Result<HashMap<String, Tensor>>)> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if let Some(stem) = without_suffix(&name, ".params") {
        let weights = params::decode(path, &file::read(path)?)?;
        let wanted = format!("{}-symbol.json", without_epoch(stem));
        let in_any_case = || neighbours(path).find(|name| name.eq_ignore_ascii_case(&wanted));
        let is_there = path.with_file_name(&wanted).exists();
        let graph = path.with_file_name(in_any_case().filter(|_| !is_there).unwrap_or(wanted));
        let bytes = file::read(&graph)
            .map_err(|refusal| refusal.help(format!("{name} holds only weights, and needs it")))?;
        return Ok((Symbol::decode(&graph, &bytes)?, Ok(weights)));
    }
    let symbol = Symbol::decode(path, &file::read(path)?)?;
    let stem = without_suffix(&name, ".json").unwrap_or(&name);
    let prefix = without_suffix(stem, "-symbol").unwrap_or(stem);
    let found = checkpoints(path, prefix);
    let chosen = match &found[..] {
        [] => {
            let missing = format!("{} has no `{prefix}-EPOCH.params` beside it", path.display());
            let help = "put the weights that came with it in its folder";
            return Ok((symbol, Err(Refusal::new(Reason::SideFileMissing, missing).help(help))));
        }
        [only] => only,
        [.., last] => {
            let all = list(found.iter().map(String::as_str));
            let message = format!("{} has several sets of weights: {all}", path.display());
            return Err(Refusal::new(Reason::SeveralCheckpoints, message).help(format!(
                "name one as the model, such as {}",
                path.with_file_name(last).display()
            )));
        }
    };
    let weights = params::decode(&path.with_file_name(chosen), &side_file::open(path, chosen)?)?;
    Ok((symbol, Ok(weights)))
}

fn without_epoch(stem: &str) -> &str {
    let is_epoch = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    stem.rsplit_once('-').filter(|(_, last)| is_epoch(last)).map_or(stem, |(prefix, _)| prefix)
}

/// The names of the weight files for `prefix` that are beside `path`, in order.
fn checkpoints(path: &Path, prefix: &str) -> Vec<String> {
    let is_checkpoint = |name: &String| {
        let stem = without_suffix(name, ".params");
        stem.is_some_and(|stem| [stem, without_epoch(stem)].contains(&prefix))
    };
    let mut names: Vec<_> = neighbours(path).filter(is_checkpoint).collect();
    names.sort();
    names
}

fn neighbours(path: &Path) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// Like `strip_suffix`, in either case.
fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    if end.eq_ignore_ascii_case(suffix) { Some(stem) } else { None }
}
