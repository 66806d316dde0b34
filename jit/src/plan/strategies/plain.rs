//! The strategies that emit no loop of their own.

use super::{Method, Planner, Site, dispatch};
use crate::description::{Element, Kind, Node};
use crate::interpreter::interpret;
use crate::kernels::elements;
use crate::lower::Symbol;
use crate::operation::Operation;

/// Each move adds about 2 µs to a commit, and beyond this many a loop, or a list, runs as fast.
const MOST_UNROLLED_LOOP_MOVES: usize = 16;
const MOST_UNROLLED_MOVES: usize = 24;
/// Longer sequences are dispatched from a table.
pub(in crate::plan) const LONGEST_WRITTEN_OUT: u64 = 64;

/// A few short runs become straight-line moves.
pub(super) fn unrolled(planner: &mut Planner, site: Site) -> Option<Method> {
    let limit = match site.node.kind() {
        Kind::Loop { .. } => MOST_UNROLLED_LOOP_MOVES,
        _ => MOST_UNROLLED_MOVES,
    };
    let moves = site.is_whole.then(|| planner.moves(site.node, limit))??;
    let detail = format!("moves: {}", moves.len());
    Some(Method::new(move |emitter, at, _| moves.emit(emitter, at)).detail(detail))
}

/// A child that is used more than once is compiled once.
pub(super) fn function(planner: &mut Planner, site: Site) -> Option<Method> {
    let function = site.is_whole.then(|| planner.shared_function(site.node))??;
    let method = Method::new(move |emitter, at, _| emitter.call_function(function, at));
    Some(method.detail(format_args!("{}_shared{function}", planner.operation)))
}

/// A long run goes to `memcpy`, or to the kernel for its element.
pub(super) fn call(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Run { element, .. } = *site.node.kind() else { return None };
    let kernel = match element {
        Element::Byte => Symbol { name: "memcpy", address: libc::memcpy as *const () as usize },
        _ => Symbol {
            name: "elements",
            address: elements::kernel(planner.operation, element, planner.cpu.level)? as usize,
        },
    };
    Some(
        Method::new(move |emitter, at, trips| emitter.call_kernel(kernel, at, &[trips.count]))
            .detail(kernel.name),
    )
}

/// The members of a short sequence follow each other.
pub(super) fn members(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Sequence { parts } = site.node.kind() else { return None };
    if !site.is_whole || site.node.trips() > LONGEST_WRITTEN_OUT {
        return None;
    }
    let steps: Vec<_> = parts.iter().map(|part| planner.step(Site::whole(&part.node))).collect();
    let placed: Vec<_> =
        parts.iter().map(|part| (part.offset, part.packed_offset)).zip(steps.clone()).collect();
    let method = Method::new(move |emitter, at, _| {
        for ((user, packed), step) in &placed {
            step.emit_whole(emitter, emitter.shifted(at, *user, *packed));
        }
    });
    Some(method.using(steps))
}

/// What would take unbounded code stays data, and generated code calls the interpreter on it.
pub(super) fn interpreted(planner: &mut Planner, site: Site) -> Option<Method> {
    let is_run = matches!(site.node.kind(), Kind::Run { .. });
    if is_run || (planner.has_budget() && !dispatch::has_too_many_cases(site.node)) {
        return None;
    }
    let kernel = Symbol { name: "interpreter", address: call_interpreter as *const () as usize };
    let job = planner.table("description", vec![(planner.operation, site.node.clone())]);
    Some(Method::new(move |emitter, at, trips| emitter.call_loop_kernel(kernel, job, at, trips)))
}

unsafe extern "C" fn call_interpreter(
    to: usize,
    from: usize,
    count: u64,
    job: &(Operation, Node),
    first: u64,
) {
    let (operation, node) = job;
    let (user, packed) = operation.destination_first(to, from);
    // SAFETY: generated code passes on the place and the trips that its own caller vouched for.
    unsafe { interpret(*operation, node, user, packed, first..first + count) }
}
