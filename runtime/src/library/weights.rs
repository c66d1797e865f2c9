//! Where the weights of a library's variants lie. One that two targets pack alike is stored once.

use std::collections::HashMap;
use std::io::{self, Write};

use crate::Blob;

#[derive(Default)]
pub struct WeightLayout<'a> {
    stored: Vec<&'a Blob>,
    /// For each variant, where each of its weights starts.
    pub offsets: Vec<Vec<usize>>,
    /// The bytes of them all.
    pub size: usize,
}

impl<'a> WeightLayout<'a> {
    pub fn of(variants: impl Iterator<Item = &'a [Blob]>) -> WeightLayout<'a> {
        let mut layout = WeightLayout::default();
        // The weights of earlier variants and their offsets, by length.
        let mut earlier: HashMap<usize, Vec<(&Blob, usize)>> = HashMap::new();
        for weights in variants {
            // The loader frees each weight as it copies it, so within a variant none may be shared.
            let mut unclaimed = earlier.clone();
            let mut offsets = Vec::new();
            for weight in weights {
                let alike = unclaimed.entry(weight.len()).or_default();
                if let Some(position) = alike.iter().position(|&(other, _)| other == weight) {
                    offsets.push(alike.remove(position).1);
                    continue;
                }
                offsets.push(layout.size);
                earlier.entry(weight.len()).or_default().push((weight, layout.size));
                layout.stored.push(weight);
                layout.size += padded(weight);
            }
            layout.offsets.push(offsets);
        }
        layout
    }

    /// Writes the weights end to end, each aligned.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.stored.iter().try_for_each(|weight| {
            out.write_all(weight)?;
            out.write_all(&[0; Blob::ALIGNMENT][..padded(weight) - weight.len()])
        })
    }
}

fn padded(weight: &Blob) -> usize {
    weight.len().next_multiple_of(Blob::ALIGNMENT)
}
