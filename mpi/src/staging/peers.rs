//! How many blocks each side of a call has on this rank.
//!
//! The arguments of a side that has none may be anything, and must not be looked at.

use std::ffi::c_int;

use packjit_mpi_host::{Handle, Host, Result};
use smallvec::SmallVec;

use super::prototype::{Call, Pattern};

type Ranks = SmallVec<[c_int; 8]>;

#[derive(Clone, Copy, Default)]
pub struct Peers {
    pub blocks: usize,
    /// A bit for each block whose neighbour is `MPI_PROC_NULL`. Its memory may not exist, or may be another's.
    absent: u64,
    /// Whether they are the other group of an intercommunicator.
    pub are_remote: bool,
}

impl Peers {
    fn all(blocks: usize) -> Peers {
        Peers { blocks, ..Peers::default() }
    }

    fn among(host: &Host, ranks: &[c_int]) -> Option<Peers> {
        let mut absent = (0..).zip(ranks).filter(|&(_, &rank)| rank == host.constants.proc_null);
        let absent = absent.try_fold(0, |bits, (index, _)| Some(bits | 1u64.checked_shl(index)?))?;
        Some(Peers { blocks: ranks.len(), absent, are_remote: false })
    }

    pub fn are_all_present(self) -> bool {
        self.absent == 0
    }

    pub fn is_present(self, index: usize) -> bool {
        index >= u64::BITS as usize || self.absent >> index & 1 == 0
    }
}

/// The peers of the sending and the receiving side. `None` if the arguments are for the host to refuse.
///
/// # Safety
/// The program has made this call.
#[inline]
pub unsafe fn of(call: &Call) -> Option<[Peers; 2]> {
    let (host, prototype) = (call.host, call.prototype);
    if call.comm().is_some_and(|comm| host.is_null_comm(comm)) {
        return None;
    }
    let mut peers = match prototype.pattern {
        Pattern::Message | Pattern::Counted => [of_message(call, 0), of_message(call, 1)],
        // SAFETY: passed on to the caller.
        _ => unsafe { of_collective(call, call.comm()?) }?,
    };
    for (peers, side) in peers.iter_mut().zip(&prototype.sides) {
        if side.is_some_and(|side| call.arguments[side.at] == host.constants.in_place) {
            *peers = Peers::default();
        }
    }
    Some(peers)
}

#[inline]
fn of_message(call: &Call, side: usize) -> Peers {
    let is_absent = |index| call.int(index) == call.host.constants.proc_null;
    Peers::all(call.prototype.sides[side].is_some_and(|side| !side.peer.is_some_and(is_absent)).into())
}

unsafe fn of_collective(call: &Call, comm: Handle) -> Option<[Peers; 2]> {
    let (host, pattern) = (call.host, call.prototype.pattern);
    let (mpi, [mut is_inter, mut rank, mut size]) = (&host.functions, [0; 3]);
    // SAFETY: the communicator is the program's.
    unsafe {
        if let Pattern::NeighbourAllgather | Pattern::NeighbourAlltoall = pattern {
            let [to, from] = neighbours(host, comm).ok()?.map(|ranks| Peers::among(host, &ranks));
            let (to, from) = (to?, from?);
            let one = Peers::all((0..to.blocks).any(|index| to.is_present(index)).into());
            return Some([if pattern == Pattern::NeighbourAlltoall { to } else { one }, from]);
        }
        mpi.Comm_test_inter(comm, &mut is_inter).ok()?;
        if is_inter == 0 { mpi.Comm_size(comm, &mut size) } else { mpi.Comm_remote_size(comm, &mut size) }
            .ok()?;
        if call.prototype.root.is_some() {
            mpi.Comm_rank(comm, &mut rank).ok()?;
        }
    }
    let root = call.prototype.root.map(|index| call.int(index));
    let is_root = root == Some(if is_inter == 0 { rank } else { host.constants.root });
    // Between two groups, the root's own group has no block.
    let own = usize::from(root.is_some_and(|root| (0..size).contains(&root)));
    let (all, roots) = (size as usize, if is_root { size as usize } else { 0 });
    let blocks = match pattern {
        Pattern::Broadcast if is_root => [1, 0],
        Pattern::Broadcast => [0, own],
        Pattern::Gather => [own, roots],
        Pattern::Scatter => [roots, own],
        Pattern::Allgather => [1, all],
        _ => [all, all],
    };
    Some(blocks.map(|blocks| Peers { are_remote: is_inter != 0, ..Peers::all(blocks) }))
}

/// The destinations and the sources, of which there are none without a topology.
unsafe fn neighbours(host: &Host, comm: Handle) -> Result<[Ranks; 2]> {
    let (mpi, constants, [mut topology, mut count, mut other]) = (&host.functions, &host.constants, [0; 3]);
    let list = |len: c_int| Ranks::from_elem(0, len as usize);
    // SAFETY: each query suits the topology, and each list has the length that the host asked for.
    unsafe {
        mpi.Topo_test(comm, &mut topology)?;
        if topology == constants.cart {
            mpi.Cartdim_get(comm, &mut count)?;
            let mut ranks = list(2 * count);
            for (dimension, [below, above]) in (0..).zip(ranks.as_chunks_mut().0) {
                mpi.Cart_shift(comm, dimension, 1, below, above)?;
            }
            Ok([ranks.clone(), ranks])
        } else if topology == constants.graph {
            mpi.Comm_rank(comm, &mut other)?;
            mpi.Graph_neighbors_count(comm, other, &mut count)?;
            let mut ranks = list(count);
            mpi.Graph_neighbors(comm, other, count, ranks.as_mut_ptr())?;
            Ok([ranks.clone(), ranks])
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
            Ok([to, from])
        } else {
            Ok(Default::default())
        }
    }
}
