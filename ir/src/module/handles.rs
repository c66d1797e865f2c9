//! 32-bit handles, and the tables they index.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

pub(super) trait Handle: Copy {
    fn at(index: usize) -> Self;
    fn position(self) -> usize;
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(NonZeroU32);

        impl $name {
            /// The position in the module's table, for use in dense side tables.
            #[inline]
            pub fn index(self) -> usize {
                self.0.get() as usize - 1
            }

            /// The inverse of `index`.
            #[inline]
            pub fn from_index(index: usize) -> $name {
                // Stored from 1, so that an `Option` of a handle also takes four bytes.
                let stored = u32::try_from(index + 1).ok().and_then(NonZeroU32::new);
                $name(stored.expect("a module has fewer than 2^32 entities"))
            }
        }

        impl Handle for $name {
            #[inline]
            fn at(index: usize) -> $name {
                $name::from_index(index)
            }

            #[inline]
            fn position(self) -> usize {
                self.index()
            }
        }
    };
}

handle! {
    /// An operation.
    Op
}
handle! {
    /// A list of ops, with arguments.
    Block
}
handle! {
    /// A list of blocks, owned by an op.
    Region
}
handle! {
    /// An op's result or a block's argument.
    Value
}
handle! {
    /// One operand of one op.
    Slot
}

#[derive(Clone)]
pub(super) struct Table<H, T> {
    items: Vec<T>,
    /// How often an item has been added, or borrowed to be changed.
    edits: u64,
    handle: PhantomData<H>,
}

impl<H: Handle, T> Table<H, T> {
    pub fn push(&mut self, item: T) -> H {
        self.edits += 1;
        self.items.push(item);
        H::at(self.items.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn edits(&self) -> u64 {
        self.edits
    }
}

impl<H, T> Default for Table<H, T> {
    fn default() -> Self {
        Table { items: Vec::new(), edits: 0, handle: PhantomData }
    }
}

impl<H: Handle, T> Index<H> for Table<H, T> {
    type Output = T;

    fn index(&self, handle: H) -> &T {
        &self.items[handle.position()]
    }
}

impl<H: Handle, T> IndexMut<H> for Table<H, T> {
    fn index_mut(&mut self, handle: H) -> &mut T {
        self.edits += 1;
        &mut self.items[handle.position()]
    }
}
