//! The order in which Keras 3 runs a model's calls. It matters since a layer can take the mask off
//! a tensor that others read too.
//!
//! A call's depth is its longest way to an output. Keras runs the deepest calls first, and those of
//! one depth in the order in which it came upon them.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::network::{Node, Port};

/// `nodes`, which have no cycle and all lead to `targets`, in that order.
pub fn in_running_order<'n, 'a>(nodes: &[&'n Node<'a>], targets: &[Port]) -> Vec<&'n Node<'a>> {
    let positions: HashMap<(&str, u64), usize> =
        nodes.iter().zip(0..).map(|(node, at)| ((node.layer.name, node.call), at)).collect();
    let givers = |ports: &[Port]| -> Vec<usize> {
        ports.iter().filter_map(|port| positions.get(&(port.layer, port.call)).copied()).collect()
    };
    let sources = Vec::from_iter(nodes.iter().map(|node| givers(&node.reads())));

    let mut depths: Vec<Option<usize>> = vec![None; nodes.len()];
    let mut layer_depths: HashMap<&str, usize> = HashMap::new();
    let mut met = Vec::new();
    let mut deepen = |node: usize, depth: usize| {
        if depths[node].is_none() {
            met.push(node);
        }
        let depth = depth.max(depths[node].unwrap_or(0));
        depths[node] = Some(depth);
        depth
    };
    for node in post_order(&sources, &givers(targets)).into_iter().rev() {
        // An earlier call of a shared layer is no shallower than a later one.
        let layer_depth = layer_depths.entry(nodes[node].layer.name).or_default();
        *layer_depth = deepen(node, *layer_depth);
        for &source in &sources[node] {
            deepen(source, *layer_depth + 1);
        }
    }
    met.sort_by_key(|&node| Reverse(depths[node]));
    met.into_iter().map(|node| nodes[node]).collect()
}

/// The nodes that a depth-first search from `roots` finds, each after its `sources`.
fn post_order(sources: &[Vec<usize>], roots: &[usize]) -> Vec<usize> {
    let mut is_found = vec![false; sources.len()];
    let mut order = Vec::new();
    for &root in roots {
        if std::mem::replace(&mut is_found[root], true) {
            continue;
        }
        let mut path = vec![(root, sources[root].iter())];
        while let Some((node, unvisited)) = path.last_mut() {
            match unvisited.find(|&&source| !is_found[source]) {
                Some(&source) => {
                    is_found[source] = true;
                    path.push((source, sources[source].iter()));
                }
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    order
}
