//! The rules for StableHLO and CHLO. Where the specification leaves a result open, they give XLA's.

mod bits;
mod control;
mod elementwise;
mod indexing;
mod movement;
mod product;
mod reduce;
mod window;

pub use self::control::why_unknown_target;
use super::rules::Rules;

pub fn add_rules(rules: &mut Rules) {
    bits::add_rules(rules);
    control::add_rules(rules);
    elementwise::add_rules(rules);
    indexing::add_rules(rules);
    movement::add_rules(rules);
    product::add_rules(rules);
    reduce::add_rules(rules);
    window::add_rules(rules);
}
