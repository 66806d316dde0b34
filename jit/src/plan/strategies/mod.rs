//! The table of strategies. To add one, write its file and give it a line here.

mod by_size;
mod dispatch;
mod far_gather;
mod gather;
mod masked;
mod move_list;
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
    ("prefetched", far_gather::prefetched),
    ("by-address", far_gather::by_address),
    ("rows", rows::wide),
    ("shuffle", shuffle::plan),
    ("masked", masked::plan),
    ("by-size", by_size::plan),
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
