//! Subarrays and distributed arrays, expanded into simpler constructors.

use smallvec::SmallVec;

use super::{Call, Constructor, Contents, DEFAULT_BLOCK, Datatype};
use crate::error::{Error, Result, at_least, fits};

/// Which end of an array's list of dimensions varies fastest in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Row-major: the last dimension is contiguous.
    #[default]
    C = 0,
    /// Column-major: the first dimension is contiguous.
    Fortran = 1,
}

impl Order {
    pub(super) fn from_integer(order: i64) -> Order {
        if order == Order::C as i64 { Order::C } else { Order::Fortran }
    }
}

/// How one dimension of a [`darray`](Datatype::darray) is dealt out to processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    /// One block each, of this many indices. The default is the fewest that cover the dimension.
    Block(Option<i64>),
    /// Blocks of this many indices, dealt round and round. The default is 1.
    Cyclic(Option<i64>),
    /// The dimension is not distributed.
    None,
}

impl Distribution {
    /// The keyword's index, and the block size.
    pub(super) fn to_integers(self) -> Result<(i64, i64)> {
        let (kind, block) = match self {
            Distribution::Block(block) => (0, block),
            Distribution::Cyclic(block) => (1, block),
            Distribution::None => (2, None),
        };
        at_least(1, "a block size", block.unwrap_or(1))?;
        Ok((kind, block.unwrap_or(DEFAULT_BLOCK)))
    }

    pub(super) fn from_integers((&kind, &block): (&i64, &i64)) -> Distribution {
        let block = (block != DEFAULT_BLOCK).then_some(block);
        match kind {
            0 => Distribution::Block(block),
            1 => Distribution::Cyclic(block),
            _ => Distribution::None,
        }
    }
}

/// The indices selected among the `size` of one dimension: from `first`, `blocks` runs of `block`
/// that are `period` apart, and where the next would start a shorter run of `tail`.
#[derive(Clone, Copy, Default)]
struct Axis {
    size: i64,
    first: i64,
    block: i64,
    blocks: i64,
    period: i64,
    tail: i64,
}

type Axes = SmallVec<[Axis; 4]>;

impl Axis {
    fn run(size: i64, first: i64, block: i64) -> Axis {
        Axis { size, first, block, blocks: 1, ..Axis::default() }
    }

    /// What `process` gets when runs of `block` are dealt to `processes`.
    fn dealt(size: i64, block: i64, process: i64, processes: i64) -> Axis {
        let first = block.saturating_mul(process);
        let period = block.saturating_mul(processes);
        let rest = size.saturating_sub(first);
        if rest <= 0 {
            Axis::run(size, 0, 0)
        } else if rest <= period {
            Axis::run(size, first, rest.min(block))
        } else if rest % period >= block {
            Axis { size, first, block, blocks: rest / period + 1, period, tail: 0 }
        } else {
            Axis { size, first, block, blocks: rest / period, period, tail: rest % period }
        }
    }

    /// Selects among copies of `inner` that are `stride` bytes apart, counting from the first selected.
    /// `size * stride` fits in an `i64`, and no index exceeds `size`.
    fn select(&self, stride: i64, inner: &Datatype) -> Result<Datatype> {
        let repeat = |count, stride, inner: &Datatype| match count {
            1 => Ok(inner.clone()),
            _ => part(Constructor::Hvector, &[&[count], &[1], &[stride]], std::slice::from_ref(inner)),
        };
        let whole = repeat(self.blocks, self.period * stride, &repeat(self.block, stride, inner)?)?;
        if self.tail == 0 {
            return Ok(whole);
        }
        let displacements = [0, self.blocks * self.period * stride];
        part(Constructor::Struct, &[&[1, 1], &displacements], &[whole, repeat(self.tail, stride, inner)?])
    }
}

/// A piece of an expansion, whose nesting is counted by the array that holds it.
fn part(constructor: Constructor, arguments: &[&[i64]], types: &[Datatype]) -> Result<Datatype> {
    Datatype::derive(Call::new(constructor, arguments, types)?, 0)
}

/// The data and the extent of a subarray or darray.
pub(super) fn expand(call: &Call) -> Result<(Datatype, i64)> {
    at_least(1, "the number of dimensions", call.list_len as i64)?;
    let (mut axes, order) = match call.contents() {
        Contents::Subarray { sizes, subsizes, starts, order, .. } => {
            (subarray_axes(sizes, subsizes, starts)?, order)
        }
        Contents::Darray { size, rank, sizes, distributions, processes, order, .. } => {
            (darray_axes(size, rank, sizes, &distributions, processes)?, order)
        }
        _ => unreachable!("only arrays are expanded"),
    };
    if order == Order::C {
        axes.reverse();
    }
    let mut data = call.types[0].clone();
    let (mut stride, mut offset) = (data.extent(), 0_i64);
    for axis in axes {
        let extent = fits("the extent of the array", stride.checked_mul(axis.size))?;
        offset = fits("the start of the array's data", offset.checked_add(axis.first * stride))?;
        data = axis.select(stride, &data)?;
        stride = extent;
    }
    if offset != 0 {
        data = part(Constructor::HindexedBlock, &[&[1], &[offset]], &[data])?;
    }
    Ok((data, stride))
}

fn subarray_axes(sizes: &[i64], subsizes: &[i64], starts: &[i64]) -> Result<Axes> {
    let mut axes = Axes::new();
    for (dimension, ((&size, &subsize), &start)) in sizes.iter().zip(subsizes).zip(starts).enumerate() {
        if start > size - subsize {
            return Err(Error::SubarrayDoesNotFit { dimension, start, subsize, size });
        }
        axes.push(Axis::run(size, start, subsize));
    }
    Ok(axes)
}

fn darray_axes(
    group: i64,
    rank: i64,
    sizes: &[i64],
    distributions: &[Distribution],
    grid: &[i64],
) -> Result<Axes> {
    if rank >= group {
        return Err(Error::RankOutOfRange { rank, size: group });
    }
    if grid.iter().try_fold(1_i64, |product, &processes| product.checked_mul(processes)) != Some(group) {
        return Err(Error::WrongProcessGrid { size: group });
    }
    let mut axes = Axes::new();
    // The process grid is row-major whatever the array's order.
    let mut ranks_per_step = group;
    for (dimension, ((&size, distribution), &processes)) in
        sizes.iter().zip(distributions).zip(grid).enumerate()
    {
        ranks_per_step /= processes;
        let block = match *distribution {
            Distribution::Block(Some(block)) if block.saturating_mul(processes) < size => {
                return Err(Error::DarrayDoesNotFit { dimension, processes, block, size });
            }
            Distribution::Block(block) => block.unwrap_or((size - 1) / processes + 1),
            Distribution::Cyclic(block) => block.unwrap_or(1),
            Distribution::None => size,
        };
        axes.push(Axis::dealt(size, block, rank / ranks_per_step % processes, processes));
    }
    Ok(axes)
}
