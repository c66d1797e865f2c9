//! Chooses the nodes that a graph's results need, in an order in which they can run.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};

use crate::refusal::{Reason, Refusal, Result, list};

/// What ordering needs to know of a node, in any format.
pub struct Dependencies<'a> {
    pub name: &'a str,
    pub reads: Vec<&'a str>,
    pub writes: Vec<&'a str>,
}

/// An edge leads from the writer of a value to each of its readers.
type Flow = DiGraph<(), ()>;

/// The indices of the steps that `results` depend on. Steps keep the file's order where they can.
pub fn order(steps: &[Dependencies], results: &[&str]) -> Result<Vec<usize>> {
    let mut flow = Flow::with_capacity(steps.len(), steps.len());
    let mut writers = HashMap::new();
    for step in steps {
        let node = flow.add_node(());
        for &value in &step.writes {
            if let Some(earlier) = writers.insert(value, node) {
                let (first, second) = (steps[earlier.index()].name, step.name);
                let message = format!("nodes `{first}` and `{second}` both define `{value}`");
                return Err(Refusal::new(Reason::Malformed, message));
            }
        }
    }
    for (index, step) in steps.iter().enumerate() {
        for &writer in step.reads.iter().filter_map(|value| writers.get(value)) {
            flow.add_edge(writer, NodeIndex::new(index), ());
        }
    }

    let mut search = Dfs::empty(Reversed(&flow));
    search.stack.extend(results.iter().filter_map(|value| writers.get(value)));
    let mut needed = vec![false; steps.len()];
    while let Some(node) = search.next(Reversed(&flow)) {
        needed[node.index()] = true;
    }

    let count_inputs = |node| flow.neighbors_directed(node, Incoming).count();
    let mut waiting: Vec<usize> = flow.node_indices().map(count_inputs).collect();
    let is_ready = |index: &usize| needed[*index] && waiting[*index] == 0;
    let mut ready: BinaryHeap<_> = (0..steps.len()).filter(is_ready).map(Reverse).collect();
    let mut ordered = Vec::new();
    while let Some(Reverse(index)) = ready.pop() {
        ordered.push(index);
        needed[index] = false;
        for reader in flow.neighbors_directed(NodeIndex::new(index), Outgoing) {
            waiting[reader.index()] -= 1;
            if needed[reader.index()] && waiting[reader.index()] == 0 {
                ready.push(Reverse(reader.index()));
            }
        }
    }
    if needed.contains(&true) {
        return Err(cycle(steps, &flow, &needed));
    }
    Ok(ordered)
}

/// Describes the shortest cycle through the first node that is both `stuck` and on a cycle.
fn cycle(steps: &[Dependencies], flow: &Flow, stuck: &[bool]) -> Refusal {
    let is_cycle =
        |nodes: &Vec<NodeIndex>| nodes.len() > 1 || flow.contains_edge(nodes[0], nodes[0]);
    let on_cycles = kosaraju_scc(flow).into_iter().filter(is_cycle).flatten();
    let start = on_cycles.filter(|node| stuck[node.index()]).min();
    let start = start.expect("only a cycle leaves nodes waiting");

    let mut feeds = HashMap::new();
    let mut queue = VecDeque::from([start]);
    while let Some(node) = queue.pop_front() {
        for writer in flow.neighbors_directed(node, Incoming) {
            feeds.entry(writer).or_insert_with(|| {
                queue.push_back(writer);
                node
            });
        }
    }
    let path = std::iter::successors(Some(start), |node| Some(feeds[node]).filter(|n| *n != start));
    let path: Vec<&Dependencies> = path.map(|node| &steps[node.index()]).collect();

    let (first, last) = (path[0], path[path.len() - 1]);
    let value = first.reads.iter().find(|value| last.writes.contains(value));
    let value = value.expect("each step of a cycle feeds the next");
    let message = format!(
        "the graph is cyclic, through {}: `{}` reads `{value}`, which depends on its own result",
        list(path.iter().map(|step| step.name)),
        first.name,
    );
    Refusal::new(Reason::Cycle, message)
        .help("one of these nodes has the wrong input; a recurrence needs the format's own loop")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(nodes: &[(&'static str, &[&'static str])]) -> Vec<Dependencies<'static>> {
        let step = |&(name, reads): &(_, &[_])| Dependencies {
            name,
            reads: reads.to_vec(),
            writes: vec![name],
        };
        nodes.iter().map(step).collect()
    }

    #[test]
    fn keeps_the_files_order_where_it_can_and_drops_what_is_not_needed() {
        let steps = steps(&[("c", &["b", "a"]), ("a", &["x"]), ("dead", &["dead"]), ("b", &["x"])]);
        assert_eq!(order(&steps, &["c"]).unwrap(), [1, 3, 0]);
        assert_eq!(order(&steps, &["b"]).unwrap(), [3]);
    }

    #[test]
    fn names_the_nodes_of_a_cycle_and_not_those_behind_it() {
        let steps = steps(&[("after", &["c"]), ("a", &["c"]), ("b", &["a"]), ("c", &["b"])]);
        let message = order(&steps, &["after"]).unwrap_err().message;
        assert!(message.contains("through `a`, `b` and `c`: `a` reads `c`"), "{message}");
    }
}
