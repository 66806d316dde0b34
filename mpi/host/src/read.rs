//! From a live `MPI_Datatype` to a packjit type.

use foldhash::HashMap;
use packjit::limits::MAX_NESTING;
use packjit::{Constructor, Datatype, Distribution, Order, Predefined};
use packjit_jit::guest::memory::{self, MakeRoom};
use packjit_jit::guest::on_own_stack;

use crate::abi::Combiner;
use crate::contents::{Child, Envelope, Lists};
use crate::{Error, Handle, Host, Result};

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
        on_own_stack(|| Reader { host: self, budget }.read(self.abi.clean(handle), 0))?
    }

    /// The host's lower bound and extent of a valid type.
    pub(crate) fn bounds(&self, handle: Handle) -> Result<(i64, i64)> {
        let (mut lb, mut extent) = (0, 0);
        // SAFETY: this crate passes only valid handles.
        unsafe { self.functions.Type_get_extent(handle, &mut lb, &mut extent) }?;
        Ok((lb, extent))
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
        let datatype = match host.abi.combiner(envelope.combiner).ok_or(Error::UnknownType)? {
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
        *self.budget =
            self.budget.checked_sub(e.arguments()).filter(|_| depth < MAX_NESTING).ok_or(Error::TooLong)?;
        let (numbers, members) = self.contents(handle, constructor, e)?;
        let mut children = memory::with_capacity(members.len());
        let mut seen = HashMap::<Handle, (Datatype, usize)>::default();
        for member in members.iter().map(|member| member.handle) {
            // A shared child is read once but paid for each time, as the hosts visit it each time.
            if let Some((child, cost)) = seen.get(&member) {
                *self.budget = self.budget.checked_sub(*cost).ok_or(Error::TooLong)?;
                children.push(child.clone());
                continue;
            }
            let (before, child) = (*self.budget, self.read(member, depth + 1)?);
            seen.make_room(1);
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
    ) -> Result<(Vec<i64>, Vec<Child<'h>>)> {
        let (mut ints, mut types) = (zeroes(e.ints), zeroes(e.types));
        let (mut addresses, mut counts) = (zeroes(e.addresses), zeroes(e.counts));
        let lists = Lists {
            ints: ints.as_mut_ptr(),
            addresses: addresses.as_mut_ptr(),
            counts: counts.as_mut_ptr(),
            types: types.as_mut_ptr(),
        };
        let (mut numbers, mut members) =
            (memory::with_capacity(e.arguments()), memory::with_capacity(e.types));
        // SAFETY: the lists have the lengths in the envelope.
        members.extend(unsafe { self.host.contents(handle, e, lists) }?);
        numbers.extend(ints.into_iter().map(i64::from).chain(addresses));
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

fn zeroes<T: Clone + Default>(len: usize) -> Vec<T> {
    memory::collect(std::iter::repeat_n(T::default(), len))
}

/// Splits `numbers` into `N` lists of `len`.
fn lists<const N: usize>(numbers: &[i64], len: i64) -> Option<[&[i64]; N]> {
    let len = usize::try_from(len).ok().filter(|len| len.checked_mul(N) == Some(numbers.len()))?;
    Some(std::array::from_fn(|index| &numbers[index * len..][..len]))
}
