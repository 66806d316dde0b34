//! The all-to-all collectives.
//!
//! The host picks its algorithm from counts and types, and other ranks may not stage. So a staged block keeps
//! its count, and gets a derived type of the same signature that describes the staging buffer. That is a call
//! which the program could have made itself, whatever the other ranks do.

use std::ffi::c_int;
use std::slice;

use packjit::Datatype;
use packjit_mpi_host::{Handle, HostType, Result, signature};
use smallvec::{SmallVec, smallvec};

use super::Address;

use crate::layer::Direction::{self, Receive, Send};
use crate::layer::{Buffer, Declined, Layer, Peer, Route, Transfer};
use crate::staged::Staged;

/// The ranks that a collective sends to or receives from, in the order of its blocks.
type Peers = SmallVec<[c_int; 32]>;

/// What became of the blocks of one call.
struct Blocks {
    layer: &'static Layer,
    function: &'static str,
    /// How many messages each block holds.
    messages: usize,
    staged: Vec<(Staged, HostType<'static>)>,
    declined: Vec<Declined>,
}

impl Blocks {
    fn new(layer: &'static Layer, function: &'static str, messages: usize) -> Blocks {
        Blocks { layer, function, messages, staged: Vec::new(), declined: Vec::new() }
    }

    /// Stages a block if that pays. The result's type finds the staging buffer from `origin`, if there is
    /// one.
    unsafe fn stage(
        &mut self,
        direction: Direction,
        buffer: Buffer,
        rank: c_int,
        origin: Option<Address>,
    ) -> Option<Buffer> {
        let transfer = Transfer {
            function: self.function,
            route: Route::Collective(self.messages),
            direction,
            buffer,
            peer: Peer { rank, comm: None },
        };
        // SAFETY: the caller passes the program's arguments.
        let staged = unsafe { self.layer.stage(transfer) };
        let mut staged = staged.map_err(|it| self.declined.extend(it.awaits_answer().then_some(it))).ok()?;
        let (base, mut dense) = (staged.buffer().base, signature::dense(staged.datatype()).ok()?);
        if let Some(origin) = origin {
            dense = Datatype::hindexed_block(1, &[(base as i64).wrapping_sub(origin as i64)], &dense).ok()?;
        }
        let datatype = self.layer.host.create(&dense).ok()?;
        // A block that comes short is an error that the hosts let pass. No status tells of it, so the rest of
        // the staging buffer must hold what the program had.
        if direction == Receive {
            staged.pack();
        }
        let handle = datatype.handle();
        self.staged.push((staged, datatype));
        Some(Buffer { base, count: buffer.count, datatype: handle })
    }

    /// Stages the blocks of one side of an `Alltoallw`, and gives its new array of types if there are any.
    unsafe fn stage_side<D: Copy + Into<i64>>(
        &mut self,
        direction: Direction,
        side: Side<D>,
        peers: &Peers,
    ) -> Option<Vec<Handle>> {
        if side.counts.is_null() || side.displacements.is_null() || side.types.is_null() {
            return None;
        }
        let (abi, staged_before) = (self.layer.host.abi, self.staged.len());
        // SAFETY: the program's arrays have an entry for each peer.
        let block_type = |(index, &peer): (usize, &c_int)| unsafe {
            let base = side.base.wrapping_byte_offset((*side.displacements.add(index)).into() as isize);
            let buffer = Buffer {
                base,
                count: (*side.counts.add(index)).into(),
                datatype: abi.load(side.types, index),
            };
            self.stage(direction, buffer, peer, Some(base)).unwrap_or(buffer).datatype
        };
        let types: SmallVec<[_; 32]> = peers.iter().enumerate().map(block_type).collect();
        (self.staged.len() > staged_before).then(|| abi.array(&types))
    }

    fn finish(mut self, code: c_int) -> c_int {
        for (staged, _) in self.staged.iter_mut().filter(|block| block.0.direction == Receive) {
            staged.unpack();
        }
        self.declined.iter().fold(code, |code, declined| declined.answered(self.layer, code))
    }
}

/// The arguments for one direction of an `Alltoallw`.
#[derive(Clone, Copy)]
struct Side<D> {
    base: Address,
    counts: *const c_int,
    displacements: *const D,
    types: *const Handle,
}

impl Layer {
    /// The number of blocks in each direction. `None` if the call is not one to stage.
    unsafe fn group_size(&self, source: Address, comm: Handle) -> Option<c_int> {
        let (mpi, constants, mut is_inter, mut size) = (&self.host.functions, &self.host.constants, 0, 0);
        if source as usize == constants.in_place || self.host.is_null_comm(comm) {
            return None;
        }
        // SAFETY: the communicator is the program's.
        unsafe {
            mpi.Comm_test_inter(comm, &mut is_inter).ok()?;
            if is_inter == 0 {
                mpi.Comm_size(comm, &mut size)
            } else {
                mpi.Comm_remote_size(comm, &mut size)
            }
            .ok()?;
        }
        Some(size)
    }

    /// The destinations and the sources of an `Alltoallw`.
    unsafe fn everyone(&self, source: Address, comm: Handle) -> Option<[Peers; 2]> {
        // SAFETY: passed on to the caller.
        let peers: Peers = smallvec![Peer::UNNAMED.rank; unsafe { self.group_size(source, comm) }? as usize];
        Some([peers.clone(), peers])
    }

    /// The destinations and the sources of a `Neighbor_alltoallw`. Some may be `MPI_PROC_NULL`.
    unsafe fn neighbours(&self, source: Address, comm: Handle) -> Option<[Peers; 2]> {
        // SAFETY: passed on to the caller.
        unsafe { self.group_size(source, comm).and_then(|_| self.topology(comm).ok()?) }
    }

    unsafe fn topology(&self, comm: Handle) -> Result<Option<[Peers; 2]>> {
        let (mpi, constants) = (&self.host.functions, &self.host.constants);
        let (mut topology, mut count, mut other) = (0, 0, 0);
        let list = |len: c_int| Peers::from_elem(0, len as usize);
        // SAFETY: each query suits the topology, and each list has the length that the host asked for.
        unsafe {
            mpi.Topo_test(comm, &mut topology)?;
            if topology == constants.cart {
                mpi.Cartdim_get(comm, &mut count)?;
                let mut peers = list(2 * count);
                for (dimension, [below, above]) in (0..).zip(peers.as_chunks_mut().0) {
                    mpi.Cart_shift(comm, dimension, 1, below, above)?;
                }
                Ok(Some([peers.clone(), peers]))
            } else if topology == constants.graph {
                mpi.Comm_rank(comm, &mut other)?;
                mpi.Graph_neighbors_count(comm, other, &mut count)?;
                let mut peers = list(count);
                mpi.Graph_neighbors(comm, other, count, peers.as_mut_ptr())?;
                Ok(Some([peers.clone(), peers]))
            } else if topology == constants.dist_graph {
                mpi.Dist_graph_neighbors_count(comm, &mut count, &mut other, &mut 0)?;
                let (mut from, mut to, mut weights) = (list(count), list(other), list(count.max(other) + 1));
                let weights = weights.as_mut_ptr();
                mpi.Dist_graph_neighbors(
                    comm,
                    count,
                    from.as_mut_ptr(),
                    weights,
                    other,
                    to.as_mut_ptr(),
                    weights,
                )?;
                Ok(Some([to, from]))
            } else {
                Ok(None)
            }
        }
    }
}

/// A large-count array as `int`s, if they all fit.
unsafe fn narrow<T: TryFrom<i64>>(array: *const i64, peers: &Peers) -> Option<Vec<T>> {
    // SAFETY: the program's array has an entry for each peer.
    let array = (!array.is_null()).then(|| unsafe { slice::from_raw_parts(array, peers.len()) })?;
    array.iter().map(|&value| value.try_into().ok()).collect()
}

export!(MPI_Alltoall(
    source: Address, source_count: c_int, source_type: Handle,
    base: Address, count: c_int, datatype: Handle, comm: Handle,
) |layer, next| {
    let size = layer.group_size(source, comm).unwrap_or(0);
    let mut blocks = Blocks::new(layer, "MPI_Alltoall", size as usize);
    let mut side = |direction, base, count: c_int, datatype| {
        let buffer = Buffer { base, count: i64::from(count) * i64::from(size), datatype };
        blocks.stage(direction, buffer, Peer::UNNAMED.rank, None).unwrap_or(buffer)
    };
    let sent = side(Send, source, source_count, source_type);
    let received = side(Receive, base, count, datatype);
    blocks.finish(next(sent.base, source_count, sent.datatype, received.base, count, received.datatype, comm))
});

export!(MPI_Alltoall_c(
    source: Address, source_count: i64, source_type: Handle,
    base: Address, count: i64, datatype: Handle, comm: Handle,
) |_, next| match (source_count.try_into(), count.try_into()) {
    (Ok(sent), Ok(count)) => MPI_Alltoall(source, sent, source_type, base, count, datatype, comm),
    _ => next(source, source_count, source_type, base, count, datatype, comm),
});

/// Defines an `Alltoallw` and its large-count form, which goes through the plain one if its numbers fit.
/// The arguments for the sending side start with `s_`.
macro_rules! alltoallw {
    ($name:ident, $large:ident, $peers:ident, $displacement:ty) => {
        export!($name(
            source: Address, s_counts: *const c_int, s_at: *const $displacement, s_types: *const Handle,
            base: Address, counts: *const c_int, at: *const $displacement, types: *const Handle, comm: Handle,
        ) |layer, next| {
            let [to, from] = layer.$peers(source, comm).unwrap_or_default();
            let mut blocks = Blocks::new(layer, stringify!($name), 1);
            let sent = Side { base: source, counts: s_counts, displacements: s_at, types: s_types };
            let sent = blocks.stage_side(Send, sent, &to);
            let received = blocks.stage_side(Receive, Side { base, counts, displacements: at, types }, &from);
            let s_types = sent.as_ref().map_or(s_types, Vec::as_ptr);
            let types = received.as_ref().map_or(types, Vec::as_ptr);
            blocks.finish(next(source, s_counts, s_at, s_types, base, counts, at, types, comm))
        });

        export!($large(
            source: Address, s_counts: *const i64, s_at: *const i64, s_types: *const Handle,
            base: Address, counts: *const i64, at: *const i64, types: *const Handle, comm: Handle,
        ) |layer, next| {
            let plain = || {
                let [to, from] = layer.$peers(base, comm)?;
                let (counts, at) = (narrow(counts, &from)?, narrow(at, &from)?);
                // In place, the sending side's arrays are ignored and may be anything.
                let (s_counts, s_at) = match source as usize == layer.host.constants.in_place {
                    true => (counts.clone(), at.clone()),
                    false => (narrow(s_counts, &to)?, narrow(s_at, &to)?),
                };
                let (s_counts, s_at) = (s_counts.as_ptr(), s_at.as_ptr());
                Some($name(source, s_counts, s_at, s_types, base, counts.as_ptr(), at.as_ptr(), types, comm))
            };
            plain().unwrap_or_else(|| next(source, s_counts, s_at, s_types, base, counts, at, types, comm))
        });
    };
}

alltoallw!(MPI_Alltoallw, MPI_Alltoallw_c, everyone, c_int);
alltoallw!(MPI_Neighbor_alltoallw, MPI_Neighbor_alltoallw_c, neighbours, i64);
