//! What strategies see of the routine that is being planned.

use std::any::{Any, TypeId};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::strategies::STRATEGIES;
use super::{Function, Items, Plan, Role, Step};
use crate::cpu::Cpu;
use crate::description::Node;
use crate::lower::{Moves, Symbol};
use crate::operation::Operation;

/// Bounds code size and compile time: past this many steps for one operation, what remains is
/// interpreted. A step is about 200 bytes of code and 50 µs.
const MOST_STEPS: usize = 1024;
/// Bounds the stack that planning and emitting take.
const DEEPEST: usize = 48;

/// A node that is to be planned.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub node: &'a Node,
    /// Whether all of its trips are made, as against a stretch that is known only at run time.
    pub is_whole: bool,
    /// The stride of the loop that it is the body of.
    pub outer_stride: Option<i64>,
}

impl<'a> Site<'a> {
    pub fn whole(node: &'a Node) -> Self {
        Self { node, is_whole: true, outer_stride: None }
    }

    pub fn part(node: &'a Node) -> Self {
        Self { node, is_whole: false, outer_stride: None }
    }
}

pub(super) struct Planner {
    pub operation: Operation,
    pub cpu: Cpu,
    /// About how much cache the user's side of one item takes.
    pub footprint: u64,
    /// The packed bytes of one item.
    pub message_size: u64,
    /// Whether the routine moves ranges, which are pieces of a message, instead of all of it.
    pub is_for_ranges: bool,
    /// Nodes that are used more than once, by id, with their function once they have one.
    shared: HashSet<usize>,
    shared_functions: HashMap<usize, usize>,
    /// What strategies have worked out about a node, for both directions to use. The node is kept
    /// so that its id is not reused.
    memos: HashMap<(usize, TypeId), (Node, Box<dyn Any>)>,
    steps: usize,
    depth: usize,
    plan: Plan,
}

impl Planner {
    pub fn new(items: &Items, cpu: Cpu, is_for_ranges: bool) -> Self {
        let plan = Plan {
            functions: Vec::new(),
            tables: Vec::new(),
            table_bytes: 0,
            trips_per_item: items.trips_per_item,
            item_footprint: items.item.summary().footprint(),
            is_for_ranges,
        };
        Self {
            operation: Operation::Pack,
            cpu,
            footprint: items.item.summary().footprint(),
            message_size: items.item.size(),
            is_for_ranges,
            shared: items.item.shared_below(),
            shared_functions: HashMap::default(),
            memos: HashMap::default(),
            steps: 0,
            depth: 0,
            plan,
        }
    }

    pub fn start(&mut self, operation: Operation) {
        (self.operation, self.steps) = (operation, 0);
        self.shared_functions.clear();
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    /// Adds a function, and returns its number.
    pub fn define(&mut self, role: Role, site: Site) -> usize {
        let step = self.step(site);
        self.plan.functions.push(Function { operation: self.operation, role, step });
        self.plan.functions.len() - 1
    }

    /// Plans a node with the first strategy that takes it.
    pub fn step(&mut self, site: Site) -> Rc<Step> {
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        let chosen = STRATEGIES.iter().find_map(|(name, plan)| Some((*name, plan(self, site)?)));
        self.depth -= 1;
        let (strategy, method) = chosen.expect("the plain strategies take every node between them");
        Rc::new(Step { strategy, node: site.node.clone(), is_whole: site.is_whole, method })
    }

    pub fn has_budget(&self) -> bool {
        self.steps < MOST_STEPS && self.depth < DEEPEST
    }

    /// The number of the function for a node that is used more than once.
    pub fn shared_function(&mut self, node: &Node) -> Option<usize> {
        let known = self.shared_functions.get(&node.id()).copied();
        if known.is_some() || !self.shared.remove(&node.id()) {
            return known;
        }
        let function = self.define(Role::Shared, Site::whole(node));
        self.shared.insert(node.id());
        self.shared_functions.insert(node.id(), function);
        Some(function)
    }

    /// The straight-line code for a node, if it takes at most `limit` moves.
    pub fn moves(&self, node: &Node, limit: usize) -> Option<Moves> {
        Moves::exact(node, self.operation, self.cpu, limit)
    }

    /// Whether the trips of `node` may be made in any order.
    pub fn may_reorder(&self, node: &Node) -> bool {
        matches!(self.operation, Operation::Pack | Operation::Copy) || node.is_disjoint()
    }

    /// Whether stores may bypass the caches. A range is packed into a buffer that is about to be used.
    pub fn may_stream(&self) -> bool {
        !(self.is_for_ranges && self.operation == Operation::Pack)
    }

    /// Counts memory that a table owns beyond its entries.
    pub fn count_bytes(&mut self, bytes: usize) {
        self.plan.table_bytes += bytes;
    }

    /// Keeps a table for as long as the code lives.
    pub fn table<T: Send + Sync + 'static>(&mut self, name: &'static str, entries: Vec<T>) -> Symbol {
        let symbol = Symbol { name, address: entries.as_ptr().expose_provenance() };
        self.plan.table_bytes += size_of::<T>() * entries.capacity();
        self.plan.tables.push(Box::new(entries));
        symbol
    }

    /// Works out one thing of each type for a node, once.
    pub fn memo<T: Clone + 'static>(&mut self, node: &Node, work_out: impl FnOnce(&mut Self) -> T) -> T {
        let key = (node.id(), TypeId::of::<T>());
        if let Some(known) = self.memos.get(&key).and_then(|(_, known)| known.downcast_ref::<T>()) {
            return known.clone();
        }
        let value = work_out(self);
        self.memos.insert(key, (node.clone(), Box::new(value.clone())));
        value
    }
}
