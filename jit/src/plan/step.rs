//! What a strategy makes of one node.

use std::fmt;
use std::rc::Rc;

use crate::description::Node;
use crate::lower::{Count, Emitter, Place, Trips};

type Emit = dyn Fn(&mut Emitter, Place, Trips);

/// A way to emit some trips of a node.
pub(crate) struct Method {
    emit: Box<Emit>,
    /// What it was tuned to, for a dump.
    detail: String,
    children: Vec<Rc<Step>>,
    /// A partial call starts and ends at a multiple of this many trips, or at the end of the node.
    granule: u64,
}

impl Method {
    pub fn new(emit: impl Fn(&mut Emitter, Place, Trips) + 'static) -> Self {
        Self { emit: Box::new(emit), detail: String::new(), children: Vec::new(), granule: 1 }
    }

    pub fn detail(self, detail: impl ToString) -> Self {
        Self { detail: detail.to_string(), ..self }
    }

    /// The steps that it emits in its turn, for a dump.
    pub fn using(self, children: impl IntoIterator<Item = Rc<Step>>) -> Self {
        Self { children: children.into_iter().collect(), ..self }
    }

    pub fn in_multiples_of(self, granule: u64) -> Self {
        Self { granule, ..self }
    }
}

/// A node, and the strategy that was chosen for it.
pub(crate) struct Step {
    pub strategy: &'static str,
    pub node: Node,
    pub(super) is_whole: bool,
    pub(super) method: Method,
}

impl Step {
    pub fn emit(&self, emitter: &mut Emitter, at: Place, trips: Trips) {
        (self.method.emit)(emitter, at, trips);
    }

    pub fn emit_whole(&self, emitter: &mut Emitter, at: Place) {
        self.emit(emitter, at, Trips::from_start(Count::Fixed(self.node.trips())));
    }

    pub fn granule(&self) -> u64 {
        self.method.granule
    }

    pub(super) fn print(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        write!(f, "{:indent$}{}: ", "", self.strategy, indent = 2 * depth)?;
        if self.is_whole { write!(f, "{}", self.node) } else { write!(f, "{:#}", self.node) }?;
        if !self.method.detail.is_empty() {
            write!(f, " ({})", self.method.detail)?;
        }
        writeln!(f)?;
        self.method.children.iter().try_for_each(|child| child.print(f, depth + 1))
    }
}
