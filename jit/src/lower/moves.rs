//! Straight-line code for a few short runs.

use cranelift_codegen::ir::{ConstantData, InstBuilder, Type, Value, types};

use super::{Address, Emitter, Place, reduce};
use crate::cpu::{Cpu, CpuLevel};
use crate::description::{Element, Node};
use crate::operation::Operation;

/// The widest load and store that Cranelift has.
const VECTOR: u64 = 16;
const HALF_VECTOR: u64 = 8;

/// One load and one store.
#[derive(Clone, Copy)]
struct Move {
    user: i64,
    packed: u64,
    /// In bytes of user memory.
    width: u64,
    element: Element,
}

/// The moves that cover a whole node.
#[derive(Clone)]
pub(crate) struct Moves {
    moves: Vec<Move>,
    /// Whether several trips can be collected in a vector and stored together.
    fills_lanes: bool,
}

impl Moves {
    /// `None` if that takes more than `limit` moves, or an element that only a kernel handles.
    pub fn exact(node: &Node, operation: Operation, cpu: Cpu, limit: usize) -> Option<Self> {
        Self::cover(node, operation, cpu, limit, false)
    }

    /// Like [`Self::exact`], but a run of under 16 bytes is rounded up to one move. The caller
    /// sees to it that the excess may be read, and that later moves overwrite it.
    pub fn running_over(node: &Node, cpu: Cpu, limit: usize) -> Option<Self> {
        Self::cover(node, Operation::Pack, cpu, limit, true)
    }

    fn cover(node: &Node, operation: Operation, cpu: Cpu, limit: usize, run_over: bool) -> Option<Self> {
        if node.size() > limit as u64 * VECTOR {
            return None;
        }
        let (mut moves, mut packed) = (Vec::new(), 0);
        for run in node.few_runs(limit as u64)? {
            let (element, size) = (run.element, run.element.size());
            let length = run.count * size;
            let vectors = has_vector_form(element, operation, cpu);
            if !vectors && !has_scalar_form(element) {
                return None;
            }
            let mut done = 0;
            while done < length {
                let rest = length - done;
                let width = match element {
                    _ if vectors && rest >= VECTOR => VECTOR,
                    Element::Byte if done > 0 || run_over => rest.next_power_of_two(),
                    Element::Byte => 1 << rest.ilog2(),
                    Element::Swapped(_)
                        if vectors && rest > size && (done >= VECTOR || run_over && rest > 8) =>
                    {
                        VECTOR
                    }
                    _ if vectors && rest >= HALF_VECTOR => size.max(HALF_VECTOR),
                    _ => size,
                };
                // A last move that is too wide backs up over bytes that are already done.
                let start = if done > 0 { done.min(length.saturating_sub(width)) } else { 0 };
                let packed = packed + start / size * element.packed_size();
                moves.push(Move { user: run.offset + start as i64, packed, width, element });
                done = start + width;
            }
            packed += run.packed_size();
        }
        let fills_lanes = matches!(moves[..], [only] if only.element.is_rearranged() && only.width == node.size())
            && matches!(node.size(), 4 | 8)
            && operation == Operation::Pack
            && cpu.level > CpuLevel::Baseline;
        (moves.len() <= limit).then_some(Self { moves, fills_lanes })
    }

    pub fn len(&self) -> usize {
        self.moves.len()
    }

    /// Their time, in scalar moves. A vector more often straddles two cache lines.
    pub fn cost(&self) -> f64 {
        self.moves.iter().map(|one| if one.width == VECTOR { 1.3 } else { 1.0 }).sum()
    }

    /// Emits the moves at places that are packed one after another.
    pub fn emit_each(&self, emitter: &mut Emitter, mut places: &[Place]) {
        let Move { width, element, .. } = self.moves[0];
        while let Some((lanes, rest)) =
            places.split_at_checked((VECTOR / width) as usize).filter(|_| self.fills_lanes)
        {
            emitter.collect_lanes(lanes, element);
            places = rest;
        }
        places.iter().for_each(|&at| self.emit(emitter, at));
    }

    pub fn emit(&self, emitter: &mut Emitter, at: Place) {
        for &Move { user, packed, width, element } in &self.moves {
            let at = emitter.shifted(at, user, packed);
            match emitter.operation {
                Operation::Accumulate(reduction) => reduce::emit(emitter, at, reduction, element, width),
                _ => emitter.convert(at, element, width),
            }
        }
    }
}

fn has_vector_form(element: Element, operation: Operation, cpu: Cpu) -> bool {
    match (element, operation) {
        (Element::Byte, _) => true,
        _ if cpu.level == CpuLevel::Baseline => false,
        (Element::Swapped(_), _) => true,
        (Element::Number(number), Operation::Accumulate(reduction)) => {
            reduce::has_vector_form(number, reduction)
        }
        _ => false,
    }
}

fn has_scalar_form(element: Element) -> bool {
    match element {
        Element::Number(number) => reduce::scalar_type(number).is_some(),
        Element::Located { .. } => true,
        _ => element.size() <= 8,
    }
}

fn bits(bytes: u64) -> Type {
    if bytes == VECTOR {
        types::I8X16
    } else {
        Type::int_with_byte_size(bytes as u16).expect("a power of two")
    }
}

impl Emitter<'_> {
    fn convert(&mut self, at: Place, element: Element, width: u64) {
        if let Element::Swapped(size) = element
            && width > element.size().min(HALF_VECTOR)
        {
            let (to, from) = self.operation.destination_first(at.user, at.packed);
            let vector = self.load_lanes(types::I8X16, width, from);
            let swapped = self.swap_lanes(vector, size);
            return self.store_lanes(swapped, width, to);
        }
        let (wide, narrow) = (bits(width), bits(width / element.size() * element.packed_size()));
        let (to, from) = self.operation.destination_first((at.user, wide), (at.packed, narrow));
        let value = self.load(from.1, from.0);
        let value = match element {
            Element::Swapped(_) => self.builder.ins().bswap(value),
            Element::Narrowed { .. } if self.operation == Operation::Pack => {
                let value = self.builder.ins().ireduce(narrow, value);
                self.builder.ins().bswap(value)
            }
            Element::Narrowed { signed, .. } => {
                let value = self.builder.ins().bswap(value);
                if signed {
                    self.builder.ins().sextend(wide, value)
                } else {
                    self.builder.ins().uextend(wide, value)
                }
            }
            _ => value,
        };
        self.store(value, to.0);
    }

    /// Processors load two or three times a cycle, but store only once.
    fn collect_lanes(&mut self, places: &[Place], element: Element) {
        // As floats, because x86 then loads straight into the lane.
        let kind = if places.len() == 2 { types::F64X2 } else { types::F32X4 };
        let first = self.load(kind.lane_type(), places[0].user);
        let mut vector = self.builder.ins().scalar_to_vector(kind, first);
        for (lane, at) in (1..).zip(&places[1..]) {
            let value = self.load(kind.lane_type(), at.user);
            vector = self.builder.ins().insertlane(vector, value, lane);
        }
        if let Element::Swapped(size) = element {
            let bytes = self.reinterpret(types::I8X16, vector);
            vector = self.swap_lanes(bytes, size);
        }
        self.store(vector, places[0].packed);
    }

    /// Loads a vector, or its low half.
    pub(super) fn load_lanes(&mut self, kind: Type, width: u64, from: Address) -> Value {
        if width == VECTOR {
            return self.load(kind, from);
        }
        let half = self.load(types::F64, from);
        let vector = self.builder.ins().scalar_to_vector(types::F64X2, half);
        self.reinterpret(kind, vector)
    }

    pub(super) fn store_lanes(&mut self, mut vector: Value, width: u64, to: Address) {
        if width == HALF_VECTOR {
            let halves = self.reinterpret(types::F64X2, vector);
            vector = self.builder.ins().extractlane(halves, 0);
        }
        self.store(vector, to);
    }

    fn swap_lanes(&mut self, vector: Value, lane: u8) -> Value {
        let order: ConstantData = (0..VECTOR as u8).map(|byte| byte ^ (lane - 1)).collect();
        let order = self.builder.func.dfg.immediates.push(order);
        self.builder.ins().shuffle(vector, vector, order)
    }
}
