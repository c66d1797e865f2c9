//! Numbers for the model's nodes, and for the sets of them that code comes from.

use std::collections::HashMap;

use rt_ir::{Location, LocationKind, Name};

/// A set of nodes. 0 is the empty one.
pub type Origin = usize;

/// A node has a name. In text without locations, each op is one, and is known by where it starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Named(Name),
    At(u32),
}

pub struct Origins {
    nodes: HashMap<Node, usize>,
    names: Vec<String>,
    numbers: HashMap<Vec<usize>, Origin>,
    sets: Vec<Vec<usize>>,
}

impl Default for Origins {
    fn default() -> Origins {
        let (numbers, sets) = (HashMap::from([(Vec::new(), 0)]), vec![Vec::new()]);
        Origins { nodes: HashMap::new(), names: Vec::new(), numbers, sets }
    }
}

impl Origins {
    /// The nodes behind `location`. A node that has no name and is new here is called `fallback`.
    pub fn of(&mut self, location: Location, fallback: &dyn Fn() -> String) -> Origin {
        let mut nodes = Vec::new();
        self.collect(location, fallback, &mut nodes);
        self.number(nodes)
    }

    pub fn of_all(&mut self, locations: impl Iterator<Item = Location>) -> Origin {
        let mut nodes = Vec::new();
        locations.for_each(|location| self.collect(location, &String::new, &mut nodes));
        self.number(nodes)
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn sets(&self) -> &[Vec<usize>] {
        &self.sets
    }

    fn collect(
        &mut self,
        location: Location,
        fallback: &dyn Fn() -> String,
        nodes: &mut Vec<usize>,
    ) {
        if let Some(LocationKind::Fused(parts) | LocationKind::FusedWith(_, parts)) =
            location.kind()
        {
            return parts.iter().for_each(|&part| self.collect(part, fallback, nodes));
        }
        let names = location.node_names();
        let place = location.span().filter(|_| names.is_empty()).map(|span| Node::At(span.start));
        for node in names.into_iter().map(Node::Named).chain(place) {
            nodes.push(*self.nodes.entry(node).or_insert_with(|| {
                self.names.push(match node {
                    Node::Named(name) => name.as_str().to_owned(),
                    Node::At(_) => fallback(),
                });
                self.names.len() - 1
            }));
        }
    }

    fn number(&mut self, mut nodes: Vec<usize>) -> Origin {
        nodes.sort_unstable();
        nodes.dedup();
        *self.numbers.entry(nodes).or_insert_with_key(|nodes| {
            self.sets.push(nodes.clone());
            self.sets.len() - 1
        })
    }
}
