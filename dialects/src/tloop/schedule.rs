//! How a list of loops is to be run.

use rt_ir::definition::AttributeField;
use rt_ir::{Attribute, Dictionary, Name, did_you_mean};

/// The most copies of a body that one tile may unroll into.
const MAX_TILE_COPIES: i64 = 256;

const MAX_LANES: i64 = 64;

const MAX_GROUP_ITEMS: i64 = 1024;

const MAX_STAGE_STEPS: i64 = 1024;
/// Each block of a sum becomes a nest.
const MAX_BLOCKS: i64 = 64;

/// Each field of a schedule, and what it holds.
const FIELDS: [(&str, &str); 16] = [
    ("order", "a list of integers"),
    ("tile", "a list of integers"),
    ("task", "a list of integers"),
    ("group", "a list of integers"),
    ("team", "an integer"),
    ("stage", "an integer"),
    ("vector", "an integer"),
    ("lanes", "an integer"),
    ("dot", "true or false"),
    ("unroll", "an integer"),
    ("prefetch", "true or false"),
    ("prefetch_steps", "an integer"),
    ("prefetch_results", "true or false"),
    ("winograd", "an integer"),
    ("strip", "an integer"),
    ("blocks", "an integer"),
];

/// How the loops of a `tloop.nest` or `tloop.reduce` are to be run. It never changes what they
/// compute, except for how a reduction rounds. Loops are named by position.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Schedule {
    /// The loops from outermost to innermost.
    pub order: Vec<i64>,
    /// For each loop, how many iterations are unrolled together and kept in registers.
    pub tile: Vec<i64>,
    /// For each loop of a nest, how many tiles one thread's task takes; 0 is all of them.
    pub task: Vec<i64>,
    /// On a GPU, the work-items of a group along each loop. In a nest each takes one tile; in a
    /// reduction they divide the lanes of the vector loop.
    pub group: Vec<i64>,
    /// On a GPU, the work-items that share each point of an ordered nest: a power of two.
    pub team: Option<i64>,
    /// On a GPU, for how many steps of a reduction's innermost loop a group copies the operands that
    /// it shares to its own memory.
    pub stage: Option<i64>,
    /// The loop that runs across the lanes of a vector, if any.
    pub vector: Option<i64>,
    /// The lanes in a vector. The vector loop's tile is a multiple of it.
    pub lanes: i64,
    /// Whether the tile of a reduction's innermost loop is one dot-product instruction. That takes
    /// a sum of products of narrow integers, of which a tile fills 32 bits.
    pub dot: bool,
    /// How many tiles of the innermost loop one iteration takes, wherever that divides their number.
    pub unroll: i64,
    /// Whether each panel of packed weights is fetched while the one before it is in use.
    pub prefetch: bool,
    /// How many steps of the sum ahead the panel in use is fetched into the first-level cache.
    pub prefetch_steps: Option<i64>,
    /// Whether a tile fetches its results, and what the nest adds to them, while it adds up its sum.
    pub prefetch_results: bool,
    /// For a 3x3 convolution, the side of the tile (2 or 4) with which to use Winograd's method.
    /// The nests that then replace this one get schedules of their own.
    pub winograd: Option<i64>,
    /// With `winograd`, how many tiles one task takes through all three steps, so that they stay
    /// in cache. Without it, each step runs for the whole image.
    pub strip: Option<i64>,
    /// In how many blocks a nest adds up its sum, each for all points before the next. The nests
    /// that then replace this one get schedules of their own.
    pub blocks: Option<i64>,
}

impl Schedule {
    /// `count` loops in their written order, one iteration at a time, on one thread.
    pub fn serial(count: usize) -> Schedule {
        let order = (0..count as i64).collect();
        let (tile, task) = (vec![1; count], vec![0; count]);
        let group = tile.clone();
        Schedule {
            order,
            tile,
            task,
            group,
            team: None,
            stage: None,
            vector: None,
            lanes: 1,
            dot: false,
            unroll: 1,
            prefetch: false,
            prefetch_steps: None,
            prefetch_results: false,
            winograd: None,
            strip: None,
            blocks: None,
        }
    }

    /// How many iterations of loop `position` one copy of the body covers.
    pub fn width(&self, position: usize) -> i64 {
        if self.vector == Some(position as i64) { self.lanes } else { 1 }
    }

    /// Sets the field `name`, if there is one and `value` is of its kind.
    fn set(&mut self, name: &str, value: Attribute) -> Option<()> {
        match name {
            "order" => self.order = Vec::from_attribute(value)?,
            "tile" => self.tile = Vec::from_attribute(value)?,
            "task" => self.task = Vec::from_attribute(value)?,
            "group" => self.group = Vec::from_attribute(value)?,
            "team" => self.team = Some(value.as_integer()?),
            "stage" => self.stage = Some(value.as_integer()?),
            "vector" => self.vector = Some(value.as_integer()?),
            "lanes" => self.lanes = value.as_integer()?,
            "dot" => self.dot = bool::from_attribute(value)?,
            "unroll" => self.unroll = value.as_integer()?,
            "prefetch" => self.prefetch = bool::from_attribute(value)?,
            "prefetch_steps" => self.prefetch_steps = Some(value.as_integer()?),
            "prefetch_results" => self.prefetch_results = bool::from_attribute(value)?,
            "winograd" => self.winograd = Some(value.as_integer()?),
            "strip" => self.strip = Some(value.as_integer()?),
            "blocks" => self.blocks = Some(value.as_integer()?),
            _ => return None,
        }
        Some(())
    }

    /// Why this cannot schedule `count` loops, if it cannot.
    pub(super) fn problem(&self, count: usize) -> Option<String> {
        let mut sorted = self.order.clone();
        sorted.sort_unstable();
        let copies = || (0..count).map(|position| self.tile[position] / self.width(position));
        let problem = if !sorted.into_iter().eq(0..count as i64) {
            format!("`order` must name each of the {count} loops once")
        } else if self.tile.len() != count || self.tile.iter().any(|&tile| tile < 1) {
            format!("`tile` must have a positive size for each of the {count} loops")
        } else if self.task.len() != count || self.task.iter().any(|&n| !(0..1 << 32).contains(&n))
        {
            format!("`task` must have a count for each of the {count} loops")
        } else if self.group.len() != count
            || self.group.iter().any(|items| !(1..=MAX_GROUP_ITEMS).contains(items))
        {
            format!("`group` must be between 1 and {MAX_GROUP_ITEMS} for each of the {count} loops")
        } else if self
            .team
            .is_some_and(|size| !(1..=MAX_GROUP_ITEMS).contains(&size) || size.count_ones() != 1)
        {
            format!("`team` must be a power of two, up to {MAX_GROUP_ITEMS}")
        } else if self.stage.is_some_and(|steps| !(1..=MAX_STAGE_STEPS).contains(&steps)) {
            format!("`stage` must be between 1 and {MAX_STAGE_STEPS}")
        } else if self.vector.is_some_and(|vector| !self.order.contains(&vector)) {
            format!("`vector` must be one of the {count} loops")
        } else if !(1..=MAX_LANES).contains(&self.lanes) {
            format!("`lanes` must be between 1 and {MAX_LANES}")
        } else if (0..count).any(|position| self.tile[position] % self.width(position) != 0) {
            "the vector loop's `tile` must be a multiple of `lanes`".to_owned()
        } else if self.unroll < 1 {
            "`unroll` must be positive".to_owned()
        } else if self.prefetch_steps.is_some_and(|steps| !(1..1 << 16).contains(&steps)) {
            "`prefetch_steps` must be between 1 and 65535".to_owned()
        } else if !matches!(self.winograd, None | Some(2 | 4)) {
            "`winograd` must be 2 or 4".to_owned()
        } else if self.strip.is_some_and(|tiles| !(1..1 << 32).contains(&tiles)) {
            "`strip` must be a positive number of tiles".to_owned()
        } else if self.blocks.is_some_and(|count| !(1..=MAX_BLOCKS).contains(&count)) {
            format!("`blocks` must be between 1 and {MAX_BLOCKS}")
        } else if copies().fold(self.unroll, i64::saturating_mul) > MAX_TILE_COPIES {
            format!("`tile` unrolls the body more than {MAX_TILE_COPIES} times")
        } else {
            return None;
        };
        Some(format!("in its schedule, {problem}"))
    }
}

impl AttributeField for Schedule {
    fn expected() -> String {
        "like {tile = [6, 64], order = [1, 0], task = [8, 1], vector = 1, lanes = 16}, of which \
         only `tile` is needed"
            .to_owned()
    }

    fn expected_instead_of(attribute: Attribute) -> String {
        let entries = Dictionary::from_attribute(attribute).map_or(&[][..], Dictionary::entries);
        let mut scratch = Schedule::serial(0);
        let Some((name, _)) =
            entries.iter().find(|&&(name, value)| scratch.set(&name, value).is_none())
        else {
            return Schedule::expected();
        };
        if let Some((_, kind)) = FIELDS.iter().find(|(field, _)| *field == name.as_str()) {
            return format!("a schedule whose `{name}` is {kind}");
        }
        let names = FIELDS.map(|(field, _)| field);
        match did_you_mean(name, names) {
            Some(meant) => {
                format!("a schedule, which has no field `{name}`; did you mean `{meant}`?")
            }
            None => format!("a schedule, which has no field `{name}`; it has {}", names.join(", ")),
        }
    }

    fn from_attribute(attribute: Attribute) -> Option<Schedule> {
        let fields = Dictionary::from_attribute(attribute)?;
        let tile = Vec::<i64>::from_attribute(fields.get("tile")?)?;
        let mut schedule = Schedule::serial(tile.len());
        for &(name, value) in fields.entries() {
            schedule.set(&name, value)?;
        }
        Some(schedule)
    }

    fn to_attribute(&self) -> Option<Attribute> {
        let serial = Schedule::serial(self.tile.len());
        let fields = [
            ("order", self.order.to_attribute().filter(|_| self.order != serial.order)),
            ("tile", self.tile.to_attribute()),
            ("task", self.task.to_attribute().filter(|_| self.task != serial.task)),
            ("group", self.group.to_attribute().filter(|_| self.group != serial.group)),
            ("team", self.team.to_attribute()),
            ("stage", self.stage.to_attribute()),
            ("vector", self.vector.to_attribute()),
            ("lanes", self.vector.and(self.lanes.to_attribute())),
            ("dot", self.dot.to_attribute().filter(|_| self.dot)),
            ("unroll", self.unroll.to_attribute().filter(|_| self.unroll != 1)),
            ("prefetch", self.prefetch.to_attribute().filter(|_| self.prefetch)),
            ("prefetch_steps", self.prefetch_steps.to_attribute()),
            (
                "prefetch_results",
                self.prefetch_results.to_attribute().filter(|_| self.prefetch_results),
            ),
            ("winograd", self.winograd.to_attribute()),
            ("strip", self.strip.to_attribute()),
            ("blocks", self.blocks.to_attribute()),
        ];
        let given = fields.into_iter().filter_map(|(name, value)| Some((Name::new(name), value?)));
        given.collect::<Dictionary>().to_attribute()
    }
}
