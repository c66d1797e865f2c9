//! Lists of tensors that have one element type, and may differ in shape.
//!
//! A list is its items, for as long as it is known how many there are. What a loop or a branch
//! decides is *packed* into two tensors: all the items' elements in a row, and a table of their
//! shapes. Items that are appended later stay apart, so that a loop which only appends can be seen.

use rt_dialects::graph::{CumulativeKind, ReduceKind, ScatterKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::select::repeated_positions;
use crate::builder::{Builder, END, Operand, Over, extents};
use crate::refusal::{Result, invalid, unsupported};

#[derive(Clone, Debug, PartialEq)]
pub struct List {
    pub dtype: DType,
    /// The first items.
    pub packed: Option<Packed>,
    /// The others.
    pub items: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Packed {
    pub elements: Value,
    /// Item by axis.
    pub shapes: Value,
    pub extents: Extents,
}

/// For each axis, the extent that all items are known to have.
pub type Extents = Vec<Option<i64>>;

/// The extents that the items of two lists have in common. An empty list has `None`.
pub fn common_extents(first: Option<Extents>, second: Option<Extents>) -> Result<Option<Extents>> {
    let (Some(first), Some(second)) = (&first, &second) else { return Ok(first.or(second)) };
    if first.len() != second.len() {
        return Err(unsupported(
            "a list whose length only a run can tell has items of different ranks",
        ));
    }
    Ok(Some(
        first
            .iter()
            .zip(second)
            .map(|(&one, &other)| if one == other { one } else { None })
            .collect(),
    ))
}

fn extents_of(b: &Builder, x: Value) -> Result<Extents> {
    Ok((0..b.rank(x)?).map(|axis| b.known_extent(x, axis)).collect())
}

impl List {
    pub fn of(dtype: DType, items: Vec<Value>) -> List {
        List { dtype, packed: None, items }
    }

    pub fn of_packed(b: &Builder, packed: Packed) -> List {
        List { dtype: b.dtype(packed.elements), packed: Some(packed), items: Vec::new() }
    }

    /// The slices of `x` along its first axis.
    pub fn unstack(b: &mut Builder, x: Value) -> Result<List> {
        let extents = extents_of(b, x)?.into_iter().skip(1).collect::<Extents>();
        let (count, shape, total) = (b.extent(x, 0), b.shape_part(x, 1, END), b.volume(x, 0, END));
        let shapes = b.broadcast(shape, extents![count, extents.len() as i64]);
        let elements = b.reshape(x, extents![total]);
        Ok(List::of_packed(b, Packed { elements, shapes, extents }))
    }

    /// Neighbouring parts of `x` along `axis`, which have the `lengths` in that vector.
    pub fn cut(b: &mut Builder, x: Value, axis: i64, lengths: Value) -> Result<List> {
        let (axis, mut extents) = (b.axis(x, axis)?, extents_of(b, x)?);
        extents[axis as usize] = None;
        let (shape, axes) = (b.shape(x), b.iota(extents.len() as i64));
        let (is_cut, column) = (b.equal(axes, axis), b.trailing_ones(lengths, 1));
        let (shapes, total) = (b.select(is_cut, column, shape), b.volume(x, 0, END));
        let mut packed = Packed { elements: b.reshape(x, extents![total]), shapes, extents };
        if axis > 0 {
            let places = packed.joined_places(b, axis);
            let places = b.reshape(places, extents![total]);
            packed.elements =
                b.scatter(ScatterKind::Replace, packed.elements, places, packed.elements);
        }
        Ok(List::of_packed(b, packed))
    }

    pub fn extents(&self, b: &Builder) -> Result<Option<Extents>> {
        let mut common = self.packed.as_ref().map(|packed| packed.extents.clone());
        for &item in &self.items {
            common = common_extents(common, Some(extents_of(b, item)?))?;
        }
        Ok(common)
    }

    /// All its items, which have at least these `extents` in common.
    pub fn pack(&self, b: &mut Builder, extents: Extents) -> Packed {
        let rank = extents.len() as i64;
        let (mut elements, mut shapes) = match &self.packed {
            Some(packed) => (vec![packed.elements], vec![packed.shapes]),
            None => (
                vec![b.zeros(extents![0], self.dtype)],
                vec![b.zeros(extents![0, rank], DType::I64)],
            ),
        };
        for &item in &self.items {
            let (total, shape) = (b.volume(item, 0, END), b.shape(item));
            elements.push(b.reshape(item, extents![total]));
            shapes.push(b.unsqueeze(shape, &[0]));
        }
        Packed { elements: b.concat(&elements, 0), shapes: b.concat(&shapes, 0), extents }
    }

    fn packed_whole(&self, b: &mut Builder) -> Result<Packed> {
        let extents = self.extents(b)?.ok_or_else(|| invalid("its list is empty"))?;
        Ok(self.pack(b, extents))
    }

    /// Its items, and then those of `other`.
    pub fn followed_by(&self, b: &mut Builder, other: &List) -> Result<List> {
        if other.packed.is_none() {
            return Ok(List { items: [&self.items[..], &other.items].concat(), ..self.clone() });
        }
        if self.packed.is_none() && self.items.is_empty() {
            return Ok(other.clone());
        }
        let extents = common_extents(self.extents(b)?, other.extents(b)?)?.unwrap_or_default();
        let [first, second] = [self, other].map(|list| list.pack(b, extents.clone()));
        let elements = b.concat(&[first.elements, second.elements], 0);
        let shapes = b.concat(&[first.shapes, second.shapes], 0);
        Ok(List::of_packed(b, Packed { elements, shapes, extents }))
    }

    pub fn length(&self, b: &mut Builder) -> Value {
        let Some(packed) = &self.packed else {
            return b.value(self.items.len() as i64, DType::I64);
        };
        let count = b.extent(packed.shapes, 0);
        b.add(count, self.items.len() as i64)
    }

    /// Where `position` is among `items`, if that is known. It may be up to `beyond` past the last.
    fn known_place(&self, b: &mut Builder, position: Value, beyond: i64) -> Result<Option<usize>> {
        let (Some(position), count) = (b.known_int(position), self.items.len() as i64) else {
            return Ok(None);
        };
        if (-count..0).contains(&position) {
            return Ok(Some((position + count) as usize));
        }
        if self.packed.is_some() {
            return Ok(None);
        }
        if !(0..count + beyond).contains(&position) {
            return Err(invalid(format!("it uses position {position} of a list of {count}")));
        }
        Ok(Some(position as usize))
    }

    /// `position`, counted from the start. A run stops if it is over `beyond` past the last item.
    fn checked_place(&self, b: &mut Builder, position: Value, beyond: i64) -> Value {
        let (position, count) = (b.cast(position, DType::I64), self.length(b));
        let (is_negative, wrapped) = (b.less(position, 0), b.add(position, count));
        let (place, end) = (b.select(is_negative, wrapped, position), b.add(count, beyond));
        let (is_after_start, is_before_end) = (b.at_most(0, place), b.less(place, end));
        let is_inside = b.and(is_after_start, is_before_end);
        b.require(is_inside, "its position to lie within its list");
        place
    }

    /// The item at the scalar `position`. A negative one counts from the end.
    pub fn at(&self, b: &mut Builder, position: Value) -> Result<Value> {
        if let Some(place) = self.known_place(b, position, 0)? {
            return Ok(self.items[place]);
        }
        let (packed, place) = (self.packed_whole(b)?, self.checked_place(b, position, 0));
        let shape = packed.shape_at(b, place);
        let (start, size) = (packed.start(b, place), b.vector(&shape));
        let size = b.reduce(ReduceKind::Prod, size, Over::ALL, false);
        let offsets = b.iota(size);
        let places = b.add(offsets, start);
        let elements = b.gather(packed.elements, 0, places);
        Ok(b.reshape(elements, &shape))
    }

    /// The list with `item` before the one at `position`, or else at its end.
    pub fn insert(&self, b: &mut Builder, position: Option<Value>, item: Value) -> Result<List> {
        let mut list = List { dtype: b.dtype(item), ..self.clone() };
        let Some(position) = position else {
            list.items.push(item);
            return Ok(list);
        };
        if let Some(place) = self.known_place(b, position, 1)? {
            list.items.insert(place, item);
            return Ok(list);
        }
        let place = self.checked_place(b, position, 1);
        list.splice(b, [place, place], vec![item])
    }

    pub fn erase(&self, b: &mut Builder, position: Value) -> Result<List> {
        if let Some(place) = self.known_place(b, position, 0)? {
            let mut list = self.clone();
            list.items.remove(place);
            return Ok(list);
        }
        let place = self.checked_place(b, position, 0);
        let next = b.add(place, 1);
        self.splice(b, [place, next], Vec::new())
    }

    /// The list with `items` in the place of those from `first` to before `end`.
    pub fn splice(
        &self,
        b: &mut Builder,
        [first, end]: [Value; 2],
        items: Vec<Value>,
    ) -> Result<List> {
        let new = List::of(self.dtype, items);
        let extents = common_extents(self.extents(b)?, new.extents(b)?)?.unwrap_or_default();
        let (old, new) = (self.pack(b, extents.clone()), new.pack(b, extents.clone()));
        let (start, stop) = (old.start(b, first), old.start(b, end));
        let elements =
            [b.slice(old.elements, 0, 0, start), new.elements, b.slice(old.elements, 0, stop, END)];
        let shapes =
            [b.slice(old.shapes, 0, 0, first), new.shapes, b.slice(old.shapes, 0, end, END)];
        let packed =
            Packed { elements: b.concat(&elements, 0), shapes: b.concat(&shapes, 0), extents };
        Ok(List::of_packed(b, packed))
    }

    /// The items, joined along a new `axis`.
    pub fn stack(&self, b: &mut Builder, axis: i64) -> Result<Value> {
        if self.packed.is_none() && !self.items.is_empty() {
            return Ok(b.stack(&self.items, axis));
        }
        let packed = self.packed_whole(b)?;
        let mut shape = vec![self.length(b).into()];
        shape.extend((0..packed.extents.len()).map(|axis| packed.shared_extent(b, axis)));
        let stacked = b.reshape(packed.elements, &shape);
        b.move_axis(stacked, 0, axis)
    }

    /// The items, joined along their `axis`.
    pub fn concat(&self, b: &mut Builder, axis: i64) -> Result<Value> {
        if self.packed.is_none() && !self.items.is_empty() {
            return Ok(b.concat(&self.items, axis));
        }
        let packed = self.packed_whole(b)?;
        let rank = packed.extents.len() as i64;
        if !(-rank..rank).contains(&axis) {
            return Err(invalid(format!("it uses axis {axis} of items whose rank is {rank}")));
        }
        let axis = axis.rem_euclid(rank);
        let lengths = b.pick(packed.shapes, 1, axis);
        let total = b.sum(lengths, Over::ALL, false);
        let extent =
            |own| if own == axis { total.into() } else { packed.shared_extent(b, own as usize) };
        let shape: Vec<Operand> = (0..rank).map(extent).collect();
        if axis == 0 {
            return Ok(b.reshape(packed.elements, &shape));
        }
        let places = packed.joined_places(b, axis);
        let elements = b.gather(packed.elements, 0, places);
        Ok(b.reshape(elements, &shape))
    }
}

impl Packed {
    /// Where the item at `place` starts among the elements.
    fn start(&self, b: &mut Builder, place: Value) -> Value {
        if let Some(size) =
            self.extents.iter().try_fold(1_i64, |size, &extent| size.checked_mul(extent?))
        {
            return b.mul(place, size);
        }
        let earlier = b.slice(self.shapes, 0, 0, place);
        let sizes = b.reduce(ReduceKind::Prod, earlier, Over::Axes(&[1]), false);
        b.sum(sizes, Over::ALL, false)
    }

    fn shape_at(&self, b: &mut Builder, place: Value) -> Vec<Operand> {
        let shape = b.pick(self.shapes, 0, place);
        let extent = |(axis, known): (i64, &Option<i64>)| {
            known.map_or_else(|| b.pick(shape, 0, axis).into(), Operand::Int)
        };
        (0..).zip(&self.extents).map(extent).collect()
    }

    /// The extent of `axis`. A run stops unless all items have it.
    fn shared_extent(&self, b: &mut Builder, axis: usize) -> Operand {
        if let Some(known) = self.extents[axis] {
            return known.into();
        }
        let all = b.pick(self.shapes, 1, axis as i64);
        let extent = largest(b, all);
        let are_same = b.equal(all, extent);
        b.require(are_same, &format!("its items to agree along axis {axis}"));
        extent.into()
    }

    /// For each element of the items joined along `axis`, its place in `elements`. The result's axes
    /// stand for those before `axis`, for that one, and for those after it.
    fn joined_places(&self, b: &mut Builder, axis: i64) -> Value {
        let [outer, inner] = [(0, axis), (axis + 1, END)].map(|(start, end)| {
            let extents = b.slice(self.shapes, 1, start, end);
            let sizes = b.reduce(ReduceKind::Prod, extents, Over::Axes(&[1]), false);
            largest(b, sizes)
        });
        let lengths = b.pick(self.shapes, 1, axis);
        let (ends, owners) =
            (b.cumulative(CumulativeKind::Sum, lengths, 0), repeated_positions(b, lengths));
        let starts = b.sub(ends, lengths);
        let (starts, lengths) = (b.gather(starts, 0, owners), b.gather(lengths, 0, owners));

        // A row is `inner` elements. An item has `outer` runs of `length` rows.
        let (positions, runs) = (b.positions(owners, 0).expect("it is a vector"), b.iota(outer));
        let (within, earlier_rows) = (b.sub(positions, starts), b.mul(starts, outer));
        let runs = b.trailing_ones(runs, 1);
        let (first_rows, skipped) = (b.add(earlier_rows, within), b.mul(runs, lengths));
        let rows = b.add(first_rows, skipped);
        let (firsts, offsets) = (b.mul(rows, inner), b.iota(inner));
        let firsts = b.trailing_ones(firsts, 1);
        b.add(firsts, offsets)
    }
}

/// The largest of the vector `sizes`, or 0 if it is empty.
fn largest(b: &mut Builder, sizes: Value) -> Value {
    let sizes = b.pad(sizes, 0, extents![0, 1], 0);
    b.reduce(ReduceKind::Max, sizes, Over::ALL, false)
}
