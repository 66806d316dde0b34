//! The types in which packed data is given to the host: the same basic elements, end to end.
//!
//! `MPI_PACKED` will not do. MPICH cuts such a message inside an element, and a receiver that has the derived
//! type then aborts. What will do differs between the hosts:
//!
//! - On Open MPI one item stays one item, since its collectives cut their segments by the type's size.
//! - On MPICH, data with one kind of element is given as that predefined type.
//! - MPICH copies records field by field unless their size is a multiple of their alignment. So they are
//!   given in *groups*, of as many records as make it one.

use std::sync::Arc;

use packjit::{Contents, Datatype, Predefined};
use packjit_jit::guest::holding_float_exceptions;
use packjit_mpi_host::{Handle, Host, HostType, signature};
use quick_cache::unsync::Cache;

/// A program has few kinds of record. Their types are kept to the end, since any layout may use them.
const MAX_KEPT: usize = 512;
/// How many types for whole messages are kept for another use.
const MAX_MESSAGES: usize = 1024;
/// A record with more runs of one element than this is not staged.
const MAX_RUNS: usize = 256;

/// A type of which packed data may be any number.
#[derive(Clone, Copy)]
pub struct Unit {
    pub datatype: Handle,
    pub size: usize,
}

/// The units of one layout.
#[derive(Clone, Copy)]
pub struct Dense {
    /// The faster one.
    pub group: Unit,
    /// One that divides an item. Often it is the same.
    pub record: Unit,
}

/// The types that have been made so far.
pub struct DenseTypes {
    host: &'static Host,
    kept: Vec<(Datatype, HostType<'static>)>,
    messages: Cache<(Handle, usize), Arc<HostType<'static>>>,
}

impl DenseTypes {
    pub fn new(host: &'static Host) -> DenseTypes {
        DenseTypes { host, kept: Vec::new(), messages: holding_float_exceptions(|| Cache::new(MAX_MESSAGES)) }
    }

    /// `None` if no type is both safe and fast. This needs a large stack.
    pub fn of_layout(&mut self, datatype: &Datatype) -> Option<Dense> {
        // A host may skip the padding when it copies, and stale bytes would then reach the program.
        let mut record = signature::dense(datatype).ok().filter(|_| !signature::has_padding(datatype))?;
        if self.host.is_open_mpi() {
            return self.unit(&record).map(|item| Dense { group: item, record: item });
        }
        if let Some(element) = record.element_type() {
            record = element.into();
        }
        if let Contents::Contiguous { child, .. } = record.contents() {
            record = child.clone();
        }
        Some(Dense { group: self.unit(&group_of(&record)?)?, record: self.unit(&record)? })
    }

    fn unit(&mut self, datatype: &Datatype) -> Option<Unit> {
        let index = self.kept.iter().position(|(known, _)| known == datatype).unwrap_or(self.kept.len());
        if index == self.kept.len() && index < MAX_KEPT {
            self.kept.push((datatype.clone(), self.host.create(datatype).ok()?));
        }
        Some(Unit { datatype: self.kept.get(index)?.1.handle(), size: datatype.size() })
    }

    /// A type of which one item is `bytes`: as many groups as fit, and then records.
    pub fn one_item(
        &mut self,
        Dense { group, record }: Dense,
        bytes: usize,
    ) -> Option<Arc<HostType<'static>>> {
        if let Some(known) = self.messages.get(&(group.datatype, bytes)) {
            return Some(known.clone());
        }
        let (host, rest, mut new) = (self.host, bytes % group.size, Handle::default());
        let lengths = [(bytes / group.size).try_into().ok()?, (rest / record.size) as i32];
        let (places, members) =
            ([0, (bytes - rest) as i64], host.abi.array(&[group.datatype, record.datatype]));
        // SAFETY: the members are kept alive, and the new types are ours.
        let made = unsafe {
            host.functions
                .Type_create_struct(2, lengths.as_ptr(), places.as_ptr(), members.as_ptr(), &mut new)
                .ok()?;
            let padded = HostType::adopt(host, new);
            host.functions.Type_create_resized(padded.handle(), 0, bytes as i64, &mut new).ok()?;
            Arc::new(HostType::adopt(host, new).commit().ok()?)
        };
        // MPICH 4.0 takes these bits of a contiguous type's handle for the size of its element.
        if made.handle().0 & 0xff00 != 0 && host.version.starts_with("MPICH 4.0") {
            return None;
        }
        holding_float_exceptions(|| self.messages.insert((group.datatype, bytes), made.clone()));
        Some(made)
    }
}

/// A struct of basic elements only, which holds the fewest records that need no padding.
fn group_of(record: &Datatype) -> Option<Datatype> {
    if record.constructor().is_none() {
        return Some(record.clone());
    }
    let mut runs = Vec::new();
    list_runs(record, 1, &mut runs)?;
    let records = (1..).find(|records| (records * record.size()).is_multiple_of(record.alignment()))?;
    let (mut lengths, mut places, mut members, mut end) = (vec![], vec![], vec![], 0);
    for &(length, element) in runs.iter().cycle().take(records * runs.len()) {
        lengths.push(length as i64);
        places.push(end);
        members.push(element.into());
        end += (length * element.size()) as i64;
    }
    Datatype::structure(&lengths, &places, &members).ok()
}

/// Appends the runs of one element in `count` items of a dense type.
fn list_runs(dense: &Datatype, count: usize, runs: &mut Vec<(usize, Predefined)>) -> Option<()> {
    if let Some(element) = dense.element_type() {
        runs.push((count * dense.size() / element.size(), element));
        return (runs.len() <= MAX_RUNS).then_some(());
    }
    (0..count)
        .try_for_each(|_| dense.members().try_for_each(|(member, count)| list_runs(&member, count, runs)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_has_the_records_elements_and_no_padding() {
        let record = signature::dense(&"struct([1, 2], [0, 8], [int, double])".parse().unwrap()).unwrap();
        let expected = "struct([1, 2, 1, 2], [0, 4, 20, 24], [int, double, int, double])";
        assert_eq!(group_of(&record), Some(expected.parse().unwrap()));
    }
}
