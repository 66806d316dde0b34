//! Decides what code a message gets.
//!
//! A [`Job`] goes in and a [`Plan`] comes out, which is plain data. On the way, [`planner`] turns the loop
//! description into nests; [`nest`] reshapes each; [`tiles`] and [`candidates`] list ways to run it; [`block`]
//! writes the straight-line code of each way; and [`loops`] builds the one that [`cost`] finds cheapest.

mod block;
mod candidates;
mod choice;
mod cost;
mod hints;
mod job;
mod lists;
mod loops;
mod nest;
mod parts;
mod planner;
mod print;
mod routines;
mod step;
mod tables;
mod tiles;
mod zip;

pub(crate) use block::{Block, Form, LANE, Lanes, Op, Pattern, Value, Window, split_place};
use choice::{Choice, Chooser};
pub(crate) use cost::LINE;
pub(crate) use hints::LOOKAHEAD_ROWS;
pub use job::Routine;
pub(crate) use job::{CountClass, Job, Message, natural_range};
pub(crate) use parts::{Division, share};
use planner::Planner;
pub(crate) use step::{
    Alignment, Axis, Callee, FROM, Level, List, Loop, Sides, Step, Symbol, TO, Table, Trips,
};
pub(crate) use tables::Tables;
pub(crate) use zip::{are_zipped, divided_axis};

use crate::kernels::members::Entries;
use crate::operation::Operation;

/// A message is streamed once its packed size is this much of the last cache. With 32 MiB on Zen 5, that lost
/// 40% at 6 MiB and gained 15 to 45% at 16 MiB.
const STREAMED_PERCENT: u64 = 30;
/// However large the last cache is, one core seldom keeps more of it than this.
const MOST_CACHE_FOR_A_CORE: u64 = 48 << 20;

/// What a caller uses a function for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// The whole message.
    Whole(Operation),
    /// Some trips of the node with this id.
    Trips(usize),
    /// One of the few that a routine for parts or for indices has.
    Numbered(usize),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Function {
    pub operation: Operation,
    pub step: Step,
    /// Whether it is one nest for the x86 encoder.
    pub is_leaf: bool,
    /// What it was chosen from, if that was asked for.
    choices: Vec<Choice>,
}

/// The functions of one job, and the tables that they read.
#[derive(Default)]
pub(crate) struct Plan {
    pub functions: Vec<Function>,
    /// The functions that are called from outside, by number.
    pub roles: Vec<(Role, usize)>,
    pub tables: Tables,
    pub entries: Entries,
    is_for_one_item: bool,
}

/// What a nest knows of the message that it is a part of.
#[derive(Clone, Copy)]
struct Situation {
    /// About how many bytes of cache both sides take.
    footprint: u64,
    /// Whether it is so large that stores should bypass the caches.
    streams: bool,
}

impl Plan {
    /// `message` is the job's. With `explains`, the plan also prints the candidates that lost.
    pub fn new(job: &Job, message: &Message, explains: bool) -> Self {
        let is_large = job.count.expected().saturating_mul(job.item.size())
            > job.cpu.caches.l3.min(MOST_CACHE_FOR_A_CORE) * STREAMED_PERCENT / 100;
        // A range or a list may be too short to pay for the fence that follows streaming stores.
        let streams = is_large && !matches!(job.routine, Routine::Range(_) | Routine::Indexed(..));
        let situation = Situation { footprint: message.footprint, streams };
        let chooser = Chooser { rank: job.rank, choices: explains.then(Vec::new) };
        let mut planner = Planner::new(job.cpu, situation, chooser, job.item.shared_below());
        planner.plan.is_for_one_item = job.count == Trips::Exactly(1);
        for operation in job.routine.operations() {
            planner.start(operation);
            planner.routine(job, message);
        }
        planner.plan
    }

    /// A name for dumps and profiles.
    pub fn name(&self, number: usize) -> String {
        let operation = self.functions[number].operation;
        match self.roles.iter().find(|&&(_, function)| function == number) {
            Some((Role::Whole(_), _)) => {
                format!("{operation}_{}", if self.is_for_one_item { "one" } else { "many" })
            }
            Some((Role::Trips(_), _)) => format!("{operation}_trips{number}"),
            Some((Role::Numbered(role), _)) => format!("{operation}_entry{role}"),
            None => format!("{operation}_inner{number}"),
        }
    }
}
