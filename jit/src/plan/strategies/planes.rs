//! Transposes that are too narrow for a tile: x, y and z, or the channels of an image.

use super::strided::unless_fewer;
use super::{Method, Planner, Site};
use crate::cpu::CpuLevel;
use crate::description::{Element, Kind, Node};
use crate::kernels::planes::{self, MOST_PLANES, Planes};
use crate::lower::{Count, Symbol, Trips};
use crate::operation::Operation;

/// Planes in user memory that are packed as records, or the reverse.
struct Shape {
    field_size: u64,
    /// Where each plane starts, on the side that has them.
    starts: Vec<isize>,
    /// The number of records, where the node's trips are the planes.
    records: Option<u64>,
}

fn shape(node: &Node) -> Option<Shape> {
    let Kind::Loop { count, stride, body } = node.kind() else { return None };
    let field_size = u64::try_from(*stride).ok().filter(|size| size.is_power_of_two() && *size <= 16)?;
    let planes = 2..=MOST_PLANES as u64;
    if let Kind::Loop { count: records, stride: record_size, body: field } = body.kind()
        && planes.contains(count)
        && *record_size == *count as i64 * stride
        && *field == Node::run(Element::Byte, field_size)
    {
        let starts = (0..*count).map(|plane| (plane * body.size()) as isize).collect();
        return Some(Shape { field_size, starts, records: Some(*records) });
    }
    let fields =
        body.few_runs(MOST_PLANES as u64).filter(|fields| planes.contains(&(fields.len() as u64)))?;
    let starts = fields
        .iter()
        .map(|run| (run.element == Element::Byte && run.count == field_size).then_some(run.offset as isize));
    Some(Shape { field_size, starts: starts.collect::<Option<_>>()?, records: None })
}

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Shape { field_size, starts, records } = shape(site.node)?;
    let width = match planner.cpu.level {
        CpuLevel::Baseline => return None,
        CpuLevel::Avx512 => 64,
        // AVX2 shuffles whole words.
        CpuLevel::Avx2 if field_size >= 4 => 32,
        _ => 16,
    };
    // Setting up takes as long as a few groups.
    let worthwhile = 4 * width / field_size;
    let moves_between = matches!(planner.operation, Operation::Pack | Operation::Unpack);
    if !moves_between
        || width == field_size
        || records.unwrap_or(site.node.trips()) < worthwhile
        || !planner.may_reorder(site.node)
    {
        return None;
    }
    let makes_records = records.is_none() == (planner.operation == Operation::Pack);
    let kernel = Symbol { name: "planes", address: planes::kernel(starts.len(), width as usize) };
    let table = planner
        .table("masks", vec![Planes::new(field_size as usize, &starts, width as usize, makes_records)]);
    let fewest = if records.is_some() { site.node.trips() } else { worthwhile };
    let method = unless_fewer(planner, site, fewest, move |emitter, at, trips| {
        let trips = records.map_or(trips, |records| Trips::from_start(Count::Fixed(records)));
        emitter.call_loop_kernel(kernel, table, at, trips);
    })?;
    Some(method.detail(format_args!("{} planes of {field_size}-byte fields", starts.len())))
}
