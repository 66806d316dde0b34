//! Walks a loop description, and turns it into steps.
//!
//! It goes down through loops and tables, and collects them as the axes of a nest. If it reaches a cell, the
//! nest is planned as a whole. If it reaches anything else, the axes become plain loops around that.

use foldhash::{HashMap, HashSet};

use super::block::{LANE, Move, REACH, Target};
use super::choice::Chooser;
use super::cost::LINE;
use super::loops::LoopPlanner;
use super::nest::{Nest, moves_of};
use super::parts::chain;
use super::step::{Level, Loop, Stage};
use super::tables::Lists;
use super::tiles::{limits, most_unrolled};
use super::{Axis, Callee, FROM, Function, Plan, Role, Sides, Situation, Step, Symbol, TO, Trips};
use crate::cpu::Cpu;
use crate::description::{Element, Kind, Member, Node, Run};
use crate::guest::memory::{self, MakeRoom};
use crate::interpreter::interpret;
use crate::kernels::elements;
use crate::kernels::members::{self, Members};
use crate::operation::Operation;

/// Bounds code size and compile time: past this much work for one operation, what remains is interpreted.
/// A leaf counts 1, and takes some 10 µs; a step that goes through Cranelift counts 8.
const MOST_WORK: usize = 8192;
/// Bounds the stack that planning and lowering take.
const DEEPEST: usize = 48;
/// The members of a longer sequence are called from a table.
const LONGEST_WRITTEN_OUT: usize = 64;
/// A table with more entries is an axis, which can be tiled, unless nothing is around it.
const LONGEST_TABLE_IN_CELL: u64 = 32;
/// Runs that share vectors take few instructions each, so a cell that is repeated can have many.
const MOST_SHUFFLED_RUNS: u64 = 512;
/// What the registers of a leaf can hold: one for each axis, and one more for a list and for given trips.
const MOST_LEAF_REGISTERS: usize = 8;

/// The loops around a node that are still to be planned.
#[derive(Clone, Default)]
pub(super) struct Around {
    pub axes: Vec<Axis>,
    pub origin: Sides<i64>,
    /// Whether their moves may be made in any order. It means nothing while there are no axes.
    pub is_free: bool,
}

impl Around {
    pub fn shifted(self, offsets: Sides<i64>) -> Self {
        Self { origin: [TO, FROM].map(|side| self.origin[side].wrapping_add(offsets[side])), ..self }
    }
}

pub(super) struct Planner {
    pub operation: Operation,
    pub cpu: Cpu,
    pub situation: Situation,
    pub chooser: Chooser,
    pub lists: Lists,
    pub plan: Plan,
    /// The id of the node that is divided, among how many parts, and the trips that it is then given.
    pub divided: Option<(usize, u32, Trips)>,
    /// The ids of the nodes that are used more than once.
    shared: HashSet<usize>,
    /// The function for the whole of a node.
    functions: HashMap<Node, usize>,
    work: usize,
    depth: usize,
}

impl Planner {
    pub fn new(cpu: Cpu, situation: Situation, chooser: Chooser, shared: HashSet<usize>) -> Self {
        let (lists, plan, functions) = Default::default();
        Self {
            operation: Operation::Pack,
            cpu,
            situation,
            chooser,
            lists,
            plan,
            divided: None,
            shared,
            functions,
            work: 0,
            depth: 0,
        }
    }

    pub fn start(&mut self, operation: Operation) {
        (self.operation, self.work) = (operation, 0);
        self.functions.clear();
    }

    pub fn has_budget(&self) -> bool {
        self.work < MOST_WORK && self.depth < DEEPEST
    }

    /// Offers `step` to callers.
    pub fn export(&mut self, role: Role, step: Step) {
        let function = self.function(step);
        self.plan.roles.push((role, function));
    }

    /// The number of a function that makes `step`.
    fn function(&mut self, step: Step) -> usize {
        match step {
            Step::Call { callee: Callee::Function(number), .. } => number,
            _ => self.define(step, false),
        }
    }

    fn define(&mut self, step: Step, is_leaf: bool) -> usize {
        let choices = self.chooser.choices.as_mut().map(std::mem::take).unwrap_or_default();
        memory::will_allocate(64 << 10);
        self.plan.functions.push(Function { operation: self.operation, step, is_leaf, choices });
        self.plan.functions.len() - 1
    }

    pub fn whole(&mut self, node: &Node) -> Step {
        self.step(node, self.trips_of(node), Around::default())
    }

    /// All of them, unless it is divided.
    pub fn trips_of(&self, node: &Node) -> Trips {
        self.divided
            .filter(|&(id, ..)| id == node.id())
            .map_or(Trips::Exactly(node.trips()), |(.., trips)| trips)
    }

    /// Plans `trips` of `node`, which are all of them or else given, inside `around`.
    pub fn step(&mut self, node: &Node, trips: Trips, around: Around) -> Step {
        self.depth += 1;
        let step = self.descend(node, trips, around);
        self.depth -= 1;
        self.work += if matches!(step, Step::Call { callee: Callee::Function(_), .. }) { 1 } else { 8 };
        step
    }

    /// Whether the trips of `node` may be made in any order.
    pub fn may_reorder(&self, node: &Node) -> bool {
        matches!(self.operation, Operation::Pack | Operation::Copy) || node.is_disjoint()
    }

    fn descend(&mut self, node: &Node, trips: Trips, mut around: Around) -> Step {
        if !self.has_budget() {
            return plain_loops(around, self.interpreted(node, trips));
        }
        let holds_given_trips = trips.exact().is_none()
            || self.divided.is_some_and(|(id, ..)| chain(node).any(|link| link.id() == id));
        if !holds_given_trips && let Some(cell) = self.cell(node, around.axes.is_empty()) {
            let is_free = if around.axes.is_empty() { self.may_reorder(node) } else { around.is_free };
            return self.nest(Nest { axes: around.axes, cell, origin: around.origin, is_free });
        }
        if around.axes.is_empty() {
            around.is_free = self.may_reorder(node);
        }
        let is_listed = around.axes.iter().any(|axis| axis.list.is_some());
        // Trips that have to keep their order would keep that of the loops inside them too.
        let is_held_back = !around.is_free && !node.summary().ascending && node.is_disjoint();
        // The trips around it share cache lines, as the columns of a matrix do.
        let user = usize::from(!self.operation.writes_user_memory());
        let is_interleaved = around.is_free && around.axes.iter().any(|axis| axis.spacing(user) < LINE);
        let inside = match node.kind() {
            _ if is_held_back && !around.axes.is_empty() => self.whole(node),
            Kind::Run { element, .. } => return self.run(*element, trips, around),
            Kind::Loop { stride, body, .. } => {
                around.axes.push(Axis::strided(trips, self.operation.sides(*stride, body.size() as i64)));
                return self.descend(body, self.trips_of(body), around);
            }
            Kind::Table { .. } | Kind::Ragged { .. } if is_listed => self.whole(node),
            Kind::Table { .. } | Kind::Ragged { .. } => {
                return self.list(node, trips, around, is_interleaved);
            }
            Kind::Sequence { members } if members.len() > LONGEST_WRITTEN_OUT || trips.exact().is_none() => {
                self.members(node, trips)
            }
            Kind::Sequence { members } => {
                // Each member then gets those loops for itself, and can be tiled with them.
                let (outside, inside) =
                    if is_interleaved { (Around::default(), around) } else { (around, Around::default()) };
                let step = |member: &Member| {
                    let inside = inside
                        .clone()
                        .shifted(self.operation.sides(member.offset, member.packed_offset as i64));
                    let trips = Trips::Exactly(member.node.trips());
                    match inside.axes.is_empty() && self.shared.contains(&member.node.id()) {
                        true => plain_loops(
                            inside,
                            Step::Call { callee: Callee::Function(self.function_for(&member.node)), trips },
                        ),
                        false => self.step(&member.node, trips, inside),
                    }
                };
                return plain_loops(outside, Step::Sequence(members.iter().map(step).collect()));
            }
        };
        plain_loops(around, inside)
    }

    /// The moves of a node that is small enough to be a cell. A loop never is: it is an axis.
    fn cell(&self, node: &Node, is_outermost: bool) -> Option<Vec<Move>> {
        let widest = Target::new(self.cpu, self.operation, node.summary().element.into_iter());
        let is_shuffled = widest.is_wide
            && !is_outermost
            && node.summary().span() / LANE <= node.summary().runs
            && node.size() <= limits(widest).1;
        let most = match node.kind() {
            Kind::Run { .. } | Kind::Loop { .. } => return None,
            _ if is_shuffled => MOST_SHUFFLED_RUNS,
            Kind::Table { .. } if !is_outermost => LONGEST_TABLE_IN_CELL.min(most_unrolled(widest)),
            _ => most_unrolled(widest),
        };
        let is_small = node.summary().span() < REACH / 2 && node.size() <= most * widest.vector_bytes();
        let moves = moves_of(&node.few_runs(most).filter(|_| is_small)?, self.operation);
        let target = self.target(&moves);
        let stores = |one: &Move| match target.has_vector_form(one.element) {
            true => one.bytes.div_ceil(target.vector_bytes()),
            false => one.bytes / one.element.size(),
        };
        let fits =
            (is_shuffled && target.is_wide) || moves.iter().map(stores).sum::<u64>() <= most_unrolled(target);
        (fits && moves.iter().all(|one| target.takes(one.element))).then_some(moves)
    }

    fn target(&self, cell: &[Move]) -> Target {
        Target::new(self.cpu, self.operation, cell.iter().map(|one| one.element))
    }

    /// A run is one more axis, around a cell of one element.
    fn run(&mut self, element: Element, trips: Trips, mut around: Around) -> Step {
        let cell = moves_of(&[Run { offset: 0, element, count: 1 }], self.operation);
        if !self.target(&cell).takes(cell[0].element) {
            let kernel = elements::kernel(self.operation, element).expect("checked by `Program::supports`");
            let callee = Callee::Kernel(Symbol { name: "elements", address: kernel as usize }, None);
            return plain_loops(around, Step::Call { callee, trips });
        }
        around.axes.push(Axis::strided(
            trips,
            self.operation.sides(element.size() as i64, element.packed_size() as i64),
        ));
        self.nest(Nest { axes: around.axes, cell, origin: around.origin, is_free: around.is_free })
    }

    pub fn nest(&mut self, nest: Nest) -> Step {
        let (target, mut nest) = (self.target(&nest.cell), nest.reshaped());
        let mut outside = Around::default();
        if let Some(row) =
            nest.axes.last().filter(|_| nest.ends_in_a_row() && nest.cell[0].element == Element::Byte)
            && nest.cell[0].bytes == 1
            && self.is_for_memcpy(row.trips, nest.axes.len() == 1 && self.depth == 1, target)
        {
            let memcpy = Symbol { name: "memcpy", address: libc::memcpy as *const () as usize };
            let call = Step::Call { callee: Callee::Kernel(memcpy, None), trips: row.trips };
            nest.axes.pop();
            return plain_loops(Around { axes: nest.axes, origin: nest.origin, is_free: false }, call);
        }
        let registers =
            |axis: &Axis| 1 + usize::from(axis.list.is_some()) + usize::from(axis.trips.exact().is_none());
        while nest.axes.iter().map(registers).sum::<usize>() > MOST_LEAF_REGISTERS {
            let furthest = (0..nest.axes.len())
                .max_by_key(|&axis| nest.axes[axis].least_spacing())
                .filter(|_| nest.is_free)
                .unwrap_or(0);
            outside.axes.push(nest.axes.remove(furthest));
        }
        let body = Box::new(LoopPlanner::new(&nest, target, self.situation).plan(&mut self.chooser));
        let trips = nest
            .axes
            .iter()
            .map(|axis| axis.trips)
            .find(|trips| trips.exact().is_none())
            .unwrap_or(Trips::Exactly(0));
        let step = Step::Nest { axes: nest.axes, origin: nest.origin, body };
        plain_loops(
            outside,
            if target.is_wide {
                Step::Call { callee: Callee::Function(self.define(step, true)), trips }
            } else {
                step
            },
        )
    }

    /// The C library knows best how to move a long block that needs no prefetching, and has wider vectors than Cranelift.
    fn is_for_memcpy(&self, bytes: Trips, is_alone: bool, target: Target) -> bool {
        match bytes {
            _ if !target.is_wide => true,
            Trips::Exactly(bytes) if is_alone => bytes >= 2048,
            Trips::Exactly(_) => self.situation.footprint <= self.cpu.caches.l1,
            Trips::Given(bytes) => is_alone || bytes < 4096 || !self.situation.streams,
        }
    }

    /// The number of the function for the whole of a node, which is planned only once.
    fn function_for(&mut self, node: &Node) -> usize {
        self.functions.get(node).copied().unwrap_or_else(|| {
            let step = self.whole(node);
            let function = self.function(step);
            self.functions.make_room(1);
            self.functions.insert(node.clone(), function);
            function
        })
    }

    fn members(&mut self, node: &Node, trips: Trips) -> Step {
        #[expect(clippy::mutable_key_type, reason = "what a node remembers does not change its hash")]
        let mut different = HashSet::default();
        if node.links().any(|member| different.insert(member) && different.len() > MOST_WORK) {
            return self.interpreted(node, trips);
        }
        let operation = self.operation;
        let call = |trip| {
            let member = node.child(trip);
            (self.function_for(member.node), operation.sides(member.offset, node.packed_offset(trip) as i64))
        };
        let calls = memory::collect((0..node.trips()).map(call));
        let bytes = size_of_val(&calls[..]);
        let table = self.plan.tables.keep(
            "members",
            Members { calls, operation, sequence: node.clone(), entries: self.plan.entries.clone() },
            bytes,
        );
        let kernel = Symbol { name: "call each", address: members::run as *const () as usize };
        Step::Call { callee: Callee::Kernel(kernel, Some(table)), trips }
    }

    /// What would take unbounded code stays data, and generated code calls the interpreter on it.
    fn interpreted(&mut self, node: &Node, trips: Trips) -> Step {
        unsafe extern "C" fn run(
            to: usize,
            from: usize,
            count: u64,
            first: u64,
            (operation, node): &(Operation, Node),
        ) {
            let (user, packed) = operation.destination_first(to, from);
            // The first trip of a loop is wherever the caller points.
            let first = if node.pitch().is_some() { 0 } else { first };
            // SAFETY: generated code passes on the place and the trips that its own caller vouched for.
            unsafe { interpret(*operation, node, user, packed, first..first + count) }
        }
        let kernel = Symbol { name: "interpreter", address: run as *const () as usize };
        let job = self.plan.tables.keep("description", (self.operation, node.clone()), 0);
        Step::Call { callee: Callee::Kernel(kernel, Some(job)), trips }
    }
}

/// `step` in the loops of `around`, one trip at a time and in their order.
pub(super) fn plain_loops(Around { axes, origin, .. }: Around, step: Step) -> Step {
    if axes.is_empty() && origin == [0; 2] {
        return step;
    }
    let body = axes.iter().enumerate().rev().fold(Level::Step(step), |body, (number, axis)| {
        let (stages, applies_list) = (vec![Stage { tile: 1, body }], axis.list.is_some());
        Level::Loop(Loop { axis: number, stages, overlaps: false, applies_list, alignment: None })
    });
    Step::Nest { axes, origin, body: Box::new(body) }
}
