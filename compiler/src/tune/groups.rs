//! Which kernels run as one call, as those in strips do, so that a profile has one time for them.

use std::time::Duration;

use super::timing::Profile;

const PREFIX: &str = "rt.tuned.";

/// The node name that stands for the kernel `tag`.
pub fn name_of(tag: usize) -> String {
    format!("{PREFIX}{tag}")
}

fn tags(nodes: &str) -> impl Iterator<Item = usize> {
    nodes.split(" + ").filter_map(|name| name.strip_prefix(PREFIX)?.parse().ok())
}

/// For each tag, the one that stands for all that share a call with it, even through others.
pub struct Groups(Vec<usize>);

impl Groups {
    pub fn of(count: usize, profiles: &[&Profile]) -> Groups {
        let mut leaders: Vec<usize> = (0..count).collect();
        for (nodes, _) in profiles.iter().flat_map(|profile| &profile.calls) {
            let joined: Vec<usize> = tags(nodes).map(|tag| leaders[tag]).collect();
            for leader in leaders.iter_mut().filter(|leader| joined.contains(leader)) {
                *leader = joined[0];
            }
        }
        Groups(leaders)
    }

    pub fn of_kernel(&self, tag: usize) -> usize {
        self.0[tag]
    }

    pub fn time(&self, profile: &Profile, group: usize) -> Duration {
        let is_in_group = |nodes: &str| tags(nodes).any(|tag| self.0[tag] == group);
        profile.calls.iter().filter(|(nodes, _)| is_in_group(nodes)).map(|&(_, time)| time).sum()
    }
}
