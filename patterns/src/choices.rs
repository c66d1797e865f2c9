//! Backtracking, by running an attempt again with other answers to its questions.

/// How many ways of matching are tried for one pattern on one op. Each commutative op doubles them.
const MAX_TRIES: usize = 4096;

/// The answers of the present try: which way round an op matches, or which op is the next root.
#[derive(Default)]
pub struct Choices {
    /// Each answer, and how many there were to choose from.
    made: Vec<(usize, usize)>,
    /// How many of them this try has asked for.
    asked: usize,
    tries: usize,
}

impl Choices {
    /// A number below `count`, which is at least 1.
    pub fn choose(&mut self, count: usize) -> usize {
        if self.asked == self.made.len() {
            self.made.push((0, count));
        }
        self.asked += 1;
        self.made[self.asked - 1].0
    }

    /// Moves on to the next try, and says whether there is one.
    pub fn advance(&mut self) -> bool {
        self.asked = 0;
        self.tries += 1;
        while let Some((answer, count)) = self.made.pop() {
            if answer + 1 < count {
                self.made.push((answer + 1, count));
                return self.tries < MAX_TRIES;
            }
        }
        false
    }
}
