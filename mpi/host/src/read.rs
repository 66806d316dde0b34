//! From a live `MPI_Datatype` to a packjit type.

use std::ffi::c_int;

use foldhash::HashMap;
use packjit::limits::MAX_NESTING;
use packjit::{Constructor, Datatype, Distribution, Order, Predefined};

use crate::abi::Combiner;
use crate::error::int;
use crate::{Error, Handle, Host, HostType, Result};

/// The result of `MPI_Type_get_envelope`.
#[derive(Default)]
struct Envelope {
    combiner: Option<Combiner>,
    ints: i64,
    addresses: i64,
    counts: i64,
    types: i64,
    /// Whether the host has the large-count forms, which alone can describe a large-count type.
    is_large: bool,
}

impl Host {
    /// Converts a live type. The MPIs disagree on some bounds, so wherever the host's lower bound or extent
    /// is not packjit's, that part is wrapped in a `resized` with the host's.
    ///
    /// # Errors
    /// If the type holds something that packjit does not know, or the host's size or true bounds are wrong.
    ///
    /// # Safety
    /// `handle` is a valid type, and this thread may call MPI.
    pub unsafe fn read(&self, handle: Handle) -> Result<Datatype> {
        // SAFETY: passed on to the caller.
        unsafe { self.read_within(handle, &mut { usize::MAX }) }
    }

    /// [`read`](Self::read), taking one from `budget` for each argument of a constructor, and giving up early
    /// if it runs out.
    ///
    /// # Errors
    /// Also [`Error::TooLong`].
    ///
    /// # Safety
    /// As for `read`.
    pub unsafe fn read_within(&self, handle: Handle, budget: &mut usize) -> Result<Datatype> {
        Reader { host: self, budget }.read(self.abi.clean(handle), 0)
    }

    /// Whether the program may free this type: it is neither named nor from `MPI_Type_create_f90_*`.
    ///
    /// # Safety
    /// `handle` is a valid type.
    pub unsafe fn is_derived(&self, handle: Handle) -> bool {
        matches!(self.envelope(handle), Ok(Envelope { combiner: Some(Combiner::Derived(_)), .. }))
    }

    /// The host's lower bound and extent of a valid type.
    pub(crate) fn bounds(&self, handle: Handle) -> Result<(i64, i64)> {
        let (mut lb, mut extent) = (0, 0);
        // SAFETY: this crate passes only valid handles.
        unsafe { self.functions.Type_get_extent(handle, &mut lb, &mut extent) }?;
        Ok((lb, extent))
    }

    fn envelope(&self, handle: Handle) -> Result<Envelope> {
        let (mut e, mut combiner) = (Envelope::default(), 0);
        let Envelope { ints, addresses, counts, types, .. } = &mut e;
        // SAFETY: this crate passes only valid handles.
        match unsafe {
            self.functions.Type_get_envelope_c(handle, ints, addresses, counts, types, &mut combiner)
        } {
            Ok(()) => e.is_large = true,
            Err(Error::Missing(_)) => {
                let [mut i, mut a, mut t] = [0; 3];
                // SAFETY: as above.
                unsafe { self.functions.Type_get_envelope(handle, &mut i, &mut a, &mut t, &mut combiner) }?;
                (*ints, *addresses, *types) = (i.into(), a.into(), t.into());
            }
            Err(error) => return Err(error),
        }
        Ok(Envelope { combiner: self.abi.combiner(combiner), ..e })
    }
}

/// Its functions take only valid handles: the caller's, or those that the host gave.
struct Reader<'h> {
    host: &'h Host,
    budget: &'h mut usize,
}

impl<'h> Reader<'h> {
    fn read(&mut self, handle: Handle, depth: usize) -> Result<Datatype> {
        let (host, envelope) = (self.host, self.host.envelope(handle)?);
        let (mut size, mut true_lb, mut true_extent) = (0, 0, 0);
        // SAFETY: the handle is valid.
        unsafe {
            host.functions.Type_size_x(handle, &mut size)?;
            host.functions.Type_get_true_extent(handle, &mut true_lb, &mut true_extent)?;
        }
        let datatype = match envelope.combiner.ok_or(Error::UnknownType)? {
            Combiner::Named => host.predefined.iter().find(|row| row.1 == handle).map(|row| row.0.into()),
            Combiner::F90(class) => Predefined::from_name(&format!("{class}{size}")).map(Datatype::from),
            Combiner::Derived(constructor) => Some(self.derived(handle, constructor, &envelope, depth)?),
        };
        let datatype = datatype.ok_or(Error::UnknownType)?;
        let same_data = size == 0 || (true_lb, true_extent) == (datatype.true_lb(), datatype.true_extent());
        if size != datatype.size() as i64 || !same_data {
            return Err(Error::Disagrees);
        }
        match host.bounds(handle)? {
            bounds if bounds == (datatype.lb(), datatype.extent()) => Ok(datatype),
            (lb, extent) => Datatype::resized(lb, extent, &datatype).map_err(|_| Error::Disagrees),
        }
    }

    fn derived(
        &mut self,
        handle: Handle,
        constructor: Constructor,
        e: &Envelope,
        depth: usize,
    ) -> Result<Datatype> {
        let cost = (e.ints + e.addresses + e.counts + e.types) as usize;
        *self.budget = self.budget.checked_sub(cost).filter(|_| depth < MAX_NESTING).ok_or(Error::TooLong)?;
        let (numbers, members) = self.contents(handle, constructor, e)?;
        let mut children = Vec::with_capacity(members.len());
        let mut seen = HashMap::<Handle, (Datatype, usize)>::default();
        for member in members.iter().map(HostType::handle) {
            // A shared child is read once but paid for each time, as the hosts and `quirk` visit it each
            // time.
            if let Some((child, cost)) = seen.get(&member) {
                *self.budget = self.budget.checked_sub(*cost).ok_or(Error::TooLong)?;
                children.push(child.clone());
                continue;
            }
            let (before, child) = (*self.budget, self.read(member, depth + 1)?);
            seen.insert(member, (child.clone(), before - *self.budget));
            children.push(child);
        }
        self.construct(constructor, &numbers, &children).ok_or(Error::UnknownType)?.map_err(|error| {
            match error {
                // Open MPI gives some empty types bounds near the ends of the range.
                packjit::Error::Overflow { .. } => Error::Disagrees,
                error => Error::Type(error),
            }
        })
    }

    /// The constructor's numbers in the order of its parameters, and its types.
    fn contents(
        &self,
        handle: Handle,
        constructor: Constructor,
        e: &Envelope,
    ) -> Result<(Vec<i64>, Vec<HostType<'h>>)> {
        let host = self.host;
        let mut ints: Vec<c_int> = vec![0; e.ints as usize];
        let (mut addresses, mut counts) = (vec![0; e.addresses as usize], vec![0; e.counts as usize]);
        let mut types = vec![Handle::default(); e.types as usize];
        let (i, a, c, t) =
            (ints.as_mut_ptr(), addresses.as_mut_ptr(), counts.as_mut_ptr(), types.as_mut_ptr());
        // SAFETY: the arrays have the lengths in the envelope, and the derived types in the result are ours.
        let members = unsafe {
            if e.is_large {
                host.functions.Type_get_contents_c(
                    handle,
                    e.ints,
                    e.addresses,
                    e.counts,
                    e.types,
                    i,
                    a,
                    c,
                    t,
                )?;
            } else {
                host.functions.Type_get_contents(
                    handle,
                    int(e.ints)?,
                    int(e.addresses)?,
                    int(e.types)?,
                    i,
                    a,
                    t,
                )?;
            }
            (0..types.len()).map(|index| HostType::adopt(host, host.abi.load(t, index))).collect()
        };
        let mut numbers: Vec<i64> = ints.into_iter().map(i64::from).chain(addresses).collect();
        let counts_at = match constructor {
            Constructor::Subarray => 1,
            Constructor::Darray => 3,
            _ => numbers.len(),
        };
        let counts_at = counts_at.min(numbers.len());
        numbers.splice(counts_at..counts_at, counts);
        Ok((numbers, members))
    }

    /// `None` if the arguments do not have the form that the standard gives them.
    fn construct(
        &self,
        constructor: Constructor,
        numbers: &[i64],
        children: &[Datatype],
    ) -> Option<packjit::Result<Datatype>> {
        use Constructor::*;
        let constants = &self.host.constants;
        let order = |value: i64| if value == constants.orders[0].into() { Order::C } else { Order::Fortran };
        let distribution = |(&kind, &block): (&i64, &i64)| {
            let block = (block != constants.default_darg.into()).then_some(block);
            let index = constants.distributions.iter().position(|&known| kind == known.into())?;
            Some([Distribution::Block(block), Distribution::Cyclic(block), Distribution::None][index])
        };
        Some(match (constructor, numbers, children) {
            (Dup, [], [child]) => Datatype::dup(child),
            (Contiguous, &[count], [child]) => Datatype::contiguous(count, child),
            (Vector, &[count, length, stride], [child]) => Datatype::vector(count, length, stride, child),
            (Hvector, &[count, length, stride], [child]) => Datatype::hvector(count, length, stride, child),
            (Resized, &[lb, extent], [child]) => Datatype::resized(lb, extent, child),
            (IndexedBlock, [_, length, at @ ..], [child]) => Datatype::indexed_block(*length, at, child),
            (HindexedBlock, [_, length, at @ ..], [child]) => Datatype::hindexed_block(*length, at, child),
            (Indexed | Hindexed | Struct, [len, rest @ ..], _) => {
                let [lengths, at] = lists(rest, *len)?;
                match constructor {
                    Indexed => Datatype::indexed(lengths, at, children.first()?),
                    Hindexed => Datatype::hindexed(lengths, at, children.first()?),
                    _ => Datatype::structure(lengths, at, children),
                }
            }
            (Subarray, [len, rest @ .., major], [child]) => {
                let [sizes, subsizes, starts] = lists(rest, *len)?;
                Datatype::subarray(sizes, subsizes, starts, order(*major), child)
            }
            (Darray, [size, rank, len, rest @ .., major], [child]) => {
                let [sizes, kinds, blocks, processes] = lists(rest, *len)?;
                let distributions: Vec<_> =
                    kinds.iter().zip(blocks).map(distribution).collect::<Option<_>>()?;
                Datatype::darray(*size, *rank, sizes, &distributions, processes, order(*major), child)
            }
            _ => return None,
        })
    }
}

/// Splits `numbers` into `N` lists of `len`.
fn lists<const N: usize>(numbers: &[i64], len: i64) -> Option<[&[i64]; N]> {
    let len = usize::try_from(len).ok().filter(|len| len.checked_mul(N) == Some(numbers.len()))?;
    Some(std::array::from_fn(|index| &numbers[index * len..][..len]))
}
