//! Chooses a strategy for each loop.

mod items;
mod planner;
mod step;
mod strategies;
mod tables;

use std::any::Any;
use std::fmt;
use std::rc::Rc;

pub(crate) use items::Items;
use planner::{Planner, Site};
use step::{Method, Step};
pub use strategies::strategy_names;

use crate::cpu::Cpu;
use crate::description::{Element, Kind, Node};
use crate::lower::{Count, Emitter, Trips};
use crate::operation::{Operation, Reduction};

/// The interpreter takes the ends of a range where they are shorter than this: it needs some 20 ns.
const SMALLEST_COMPILED_PART: u64 = 256;

/// A set of functions that are compiled, cached and freed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Routine {
    /// Packing and unpacking whole messages.
    PackAndUnpack,
    /// Packing any range of a message.
    PackRange,
    /// Unpacking any range of a message.
    UnpackRange,
    /// Copying between two buffers of one layout.
    Copy,
    /// Unpacking with a reduction.
    Accumulate(Reduction),
}

impl Routine {
    pub(crate) fn operations(self) -> impl Iterator<Item = Operation> {
        let first = match self {
            Self::PackAndUnpack | Self::PackRange => Operation::Pack,
            Self::UnpackRange => Operation::Unpack,
            Self::Copy => Operation::Copy,
            Self::Accumulate(reduction) => Operation::Accumulate(reduction),
        };
        [first].into_iter().chain((self == Self::PackAndUnpack).then_some(Operation::Unpack))
    }
}

/// What a generated function does with the `count` and `first` that it is called with.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// One item, of the `count` that the message has.
    OneItem,
    /// `count` items.
    Items,
    /// `count` trips from `first` on, of the node with this id.
    Trips(usize),
    /// A shared child, which the others call as they would one item.
    Shared,
}

pub(crate) struct Function {
    pub operation: Operation,
    pub role: Role,
    pub step: Rc<Step>,
}

/// The functions of one routine, and the tables that they read.
pub(crate) struct Plan {
    pub functions: Vec<Function>,
    pub tables: Vec<Box<dyn Any + Send + Sync>>,
    pub table_bytes: usize,
    trips_per_item: u64,
    item_footprint: u64,
    is_for_ranges: bool,
}

impl Plan {
    pub fn new(items: &Items, routine: Routine, cpu: Cpu) -> Self {
        let mut planner =
            Planner::new(items, cpu, matches!(routine, Routine::PackRange | Routine::UnpackRange));
        for operation in routine.operations() {
            planner.start(operation);
            if planner.is_for_ranges {
                for node in items.all.reachable().into_iter().filter(|node| needs_trips_function(node)) {
                    if planner.has_budget() {
                        planner.define(Role::Trips(node.id()), Site::part(node));
                    }
                }
            } else {
                planner.define(
                    Role::OneItem,
                    Site { outer_stride: Some(items.extent), ..Site::whole(&items.item) },
                );
                if items.deserve_their_own_loop() {
                    planner.define(Role::Items, Site::part(&items.all));
                }
            }
        }
        planner.finish()
    }

    /// Emits the whole of one function.
    pub fn emit(&self, function: &Function, emitter: &mut Emitter) {
        emitter.function(|emitter, at, trips| {
            // Only large messages are cut into ranges.
            emitter.message = if self.is_for_ranges {
                (Count::Fixed(1), i64::MAX as u64)
            } else {
                (trips.count, self.item_footprint)
            };
            match function.role {
                Role::OneItem | Role::Shared => function.step.emit_whole(emitter, at),
                Role::Trips(_) if function.step.node.pitch().is_none() => {
                    function.step.emit(emitter, at, trips)
                }
                Role::Trips(_) => function.step.emit(emitter, at, Trips::from_start(trips.count)),
                Role::Items => {
                    let count = emitter.scaled(trips.count, self.trips_per_item as i64);
                    function.step.emit(emitter, at, Trips::from_start(count));
                }
            }
        });
    }

    /// A name for dumps and profiles.
    pub fn name(&self, index: usize) -> String {
        let Function { operation, role, .. } = &self.functions[index];
        match role {
            Role::OneItem => format!("{operation}_one"),
            Role::Items => format!("{operation}_many"),
            Role::Trips(_) => format!("{operation}_part{index}"),
            Role::Shared => format!("{operation}_shared{index}"),
        }
    }
}

/// Plain runs are `memcpy` anyway, and the members of a short sequence have functions of their own.
fn needs_trips_function(node: &Node) -> bool {
    match node.kind() {
        Kind::Run { element: Element::Byte, .. } => false,
        Kind::Sequence { .. } => node.trips() > strategies::LONGEST_WRITTEN_OUT,
        _ => node.size() >= SMALLEST_COMPILED_PART,
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.functions.iter().enumerate().try_for_each(|(index, function)| {
            writeln!(f, "{}", self.name(index))?;
            function.step.print(f, 1)
        })
    }
}
