//! The table of strategies. To add one, write its file and give it a line here.

mod dispatch;
mod gather;
mod grouped;
mod masked;
mod plain;
mod planes;
mod ragged;
mod rows;
mod shuffle;
mod strided;
mod transpose;

pub(super) use plain::LONGEST_WRITTEN_OUT;

use super::{Method, Planner, Site};

/// Gives a method for the site, or declines it.
type Strategy = fn(&mut Planner, Site) -> Option<Method>;

/// The first that takes a node gets it, so the special come before the general.
pub(super) const STRATEGIES: &[(&str, Strategy)] = &[
    ("unrolled", plain::unrolled),
    ("function", plain::function),
    ("interpreted", plain::interpreted),
    ("planes", planes::plan),
    ("transpose", transpose::in_registers),
    ("interchange", transpose::interchanged),
    ("tiled", transpose::tiled),
    ("by-address", grouped::by_address),
    ("rows", rows::wide),
    ("shuffle", shuffle::plan),
    ("masked", masked::plan),
    ("by-size", grouped::by_size),
    ("streamed", rows::streamed),
    ("call", plain::call),
    ("strided", strided::plan),
    ("gather", gather::plan),
    ("ragged", ragged::plan),
    ("members", plain::members),
    ("dispatch", dispatch::plan),
];

/// The name of every strategy, as a dump of the plan shows it.
pub fn strategy_names() -> impl Iterator<Item = &'static str> {
    STRATEGIES.iter().map(|(name, _)| *name)
}
