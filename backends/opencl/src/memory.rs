//! The device's buffers, recycled so that repeated runs allocate nothing.

use rt_ir::{Diagnostic, Result};

use crate::driver::{Buffer, Driver, Event};

/// A spare buffer serves a tensor that fills at least this fraction of it.
const MIN_FILL_DIVISOR: usize = 4;

/// Names a buffer of a [`Memory`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot(usize);

#[derive(Default)]
pub struct Memory {
    entries: Vec<Option<Entry>>,
}

struct Entry {
    buffer: Buffer,
    bytes: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Spare,
    /// In use by this run.
    Live,
    /// A weight, which stays.
    Kept,
}

impl Memory {
    /// A buffer of at least `bytes`, with anything in it.
    pub fn allocate(&mut self, driver: &Driver, bytes: usize) -> Result<Slot> {
        // OpenCL has no empty buffers.
        let bytes = bytes.max(1);
        let fitting =
            self.spares().filter(|&(_, size)| size >= bytes && size / MIN_FILL_DIVISOR <= bytes);
        if let Some((position, _)) = fitting.min_by_key(|&(_, size)| size) {
            self.set_state(Slot(position), State::Live);
            return Ok(Slot(position));
        }
        // The new buffer can stand in for slightly smaller ones. Dropping them bounds the memory of
        // a loop whose tensor grows with each iteration.
        self.drop_spares(|size| (bytes / 2..bytes).contains(&size));
        self.make_room(driver, bytes)?;
        let entry = Entry { buffer: driver.allocate(bytes)?, bytes, state: State::Live };
        let position = self.entries.iter().position(Option::is_none).unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() - 1
        });
        self.entries[position] = Some(entry);
        Ok(Slot(position))
    }

    /// A buffer with a copy of `data`, and the event of writing it unless it is empty.
    pub fn upload(&mut self, driver: &Driver, data: &[u8]) -> Result<(Slot, Option<Event>)> {
        let slot = self.allocate(driver, data.len())?;
        let [buffer] = self.buffers_mut([slot]).expect("it was just allocated");
        Ok((slot, (!data.is_empty()).then(|| driver.write(buffer, data)).transpose()?))
    }

    fn make_room(&mut self, driver: &Driver, bytes: usize) -> Result<()> {
        let device = &driver.device;
        let total = |memory: &Memory| {
            let sizes = memory.entries.iter().flatten().map(|entry| entry.bytes as u64);
            sizes.fold(bytes as u64, u64::saturating_add)
        };
        if total(self) > device.memory_bytes {
            self.drop_spares(|_| true);
        }
        let (what, needed, limit) = if bytes as u64 > device.max_buffer_bytes {
            ("one tensor needs", bytes as u64, device.max_buffer_bytes)
        } else if total(self) > device.memory_bytes {
            ("the weights and tensors need", total(self), device.memory_bytes)
        } else {
            return Ok(());
        };
        let (name, needed, limit) = (device.name(), needed.div_ceil(1 << 20), limit >> 20);
        let message = format!("{what} {needed} MiB, but the device `{name}` allows {limit} MiB");
        Err(Diagnostic::error("device::memory", message)
            .with_help("try a smaller batch or input, or another device or target"))
    }

    /// Makes `slot` outlast [`Memory::release`] and [`Memory::reclaim`].
    pub fn keep(&mut self, slot: Slot) {
        self.set_state(slot, State::Kept);
    }

    pub fn release(&mut self, slot: Slot) {
        self.set_state(slot, State::Spare);
    }

    /// Releases every buffer, ready for the next run.
    pub fn reclaim(&mut self) {
        (0..self.entries.len()).for_each(|position| self.release(Slot(position)));
    }

    /// `None` if it has been released.
    pub fn buffer(&self, slot: Slot) -> Option<&Buffer> {
        let entry = self.entries[slot.0].as_ref();
        entry.filter(|entry| entry.state != State::Spare).map(|entry| &entry.buffer)
    }

    /// Like [`Memory::buffer`] for each of `slots`, which must differ.
    pub fn buffers_mut<const N: usize>(&mut self, slots: [Slot; N]) -> Option<[&mut Buffer; N]> {
        slots.iter().try_for_each(|&slot| self.buffer(slot).map(drop))?;
        let entries = self.entries.get_disjoint_mut(slots.map(|slot| slot.0)).ok()?;
        Some(entries.map(|entry| &mut entry.as_mut().expect("it was looked at").buffer))
    }

    fn set_state(&mut self, slot: Slot, state: State) {
        if let Some(entry) = self.entries[slot.0].as_mut().filter(|it| it.state != State::Kept) {
            entry.state = state;
        }
    }

    /// The position and size of each spare buffer.
    fn spares(&self) -> impl Iterator<Item = (usize, usize)> {
        self.entries.iter().enumerate().filter_map(|(position, entry)| {
            entry.as_ref().filter(|it| it.state == State::Spare).map(|it| (position, it.bytes))
        })
    }

    fn drop_spares(&mut self, has_size: impl Fn(usize) -> bool) {
        for entry in &mut self.entries {
            entry.take_if(|entry| entry.state == State::Spare && has_size(entry.bytes));
        }
    }
}
