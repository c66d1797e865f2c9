//! Counting the tiles of a convolution's results, all at once or a strip at a time.

use rt_dialects::tloop::Bound;
use rt_ir::Expr;

use super::Convolution;
use crate::nests::flat_offset;
use crate::optimise::strips::STRIP;

pub struct Tiles {
    /// How many results a tile has along each axis.
    pub side: i64,
    /// How many there are: over images, then down and across one.
    grid: Vec<Expr>,
    /// How many a strip has, in row-major order.
    strip: Option<i64>,
}

impl Tiles {
    pub fn new(convolution: &Convolution, side: i64, strip: Option<i64>) -> Tiles {
        let images = convolution.images.iter().map(|each| each.extent);
        let along = convolution.axes.map(|axis| axis.position.extent.ceil_div(side));
        let grid: Vec<_> = images.chain(along).collect();
        Tiles { side, strip: strip.filter(|_| !grid.contains(&Expr::ZERO)), grid }
    }

    /// How many strips there are, if the tiles go in strips.
    pub fn strips(&self) -> Option<Expr> {
        self.strip.map(|strip| self.count().ceil_div(strip))
    }

    /// The extents of a nest's loops over tiles.
    pub fn extents(&self) -> Vec<Expr> {
        self.strip.map_or_else(|| self.grid.clone(), |strip| vec![strip.into()])
    }

    /// The position of the tile at `index` of those loops, among all that they cover.
    pub fn number(&self, index: &[Expr]) -> Expr {
        flat_offset(&self.extents(), index)
    }

    /// Where in the grid the tile at `index` is, and any condition under which it exists.
    pub fn locate(&self, index: &[Expr]) -> (Vec<Expr>, Vec<Bound>) {
        let Some(strip) = self.strip else { return (index.to_vec(), Vec::new()) };
        let number = Expr::symbol(STRIP) * strip + index[0];
        let mut coordinates = vec![number; self.grid.len()];
        for axis in (1..self.grid.len()).rev() {
            coordinates[axis - 1] = coordinates[axis].floor_div(self.grid[axis]);
            coordinates[axis] = coordinates[axis].modulo(self.grid[axis]);
        }
        let is_ragged = self.count().modulo(strip) != Expr::ZERO;
        let exists = Bound { index: number, extent: self.count() };
        (coordinates, Vec::from_iter(is_ragged.then_some(exists)))
    }

    fn count(&self) -> Expr {
        self.grid.iter().copied().product()
    }
}
