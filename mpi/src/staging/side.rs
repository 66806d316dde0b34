//! Decides whether one direction of a call is staged, and if so rewrites its arguments.
//!
//! The new arguments describe the same basic elements, so they are a call that the program could have made
//! itself, whatever the other ranks decide. A side has one address, so all its blocks are staged or none.

use packjit_mpi_host::Handle;
use smallvec::SmallVec;

use super::parked::{self, Lent};
use super::peers::Peers;
use super::pool::Loan;
use super::prototype::{Call, Form, List, Parameters, Pattern};
use super::staged::{Piece, Staged};
use super::units::Units;
use crate::layer::{Buffer, Direction, Layer};
use crate::profit;
use crate::reason::Reason;
use crate::report::{Outcome, Stopwatch};
use crate::types::{self, Layout, Taken};

/// Where blocks have types of their own, each starts at a multiple of this.
const BLOCK_ALIGNMENT: usize = 64;

/// A block that has data. In a uniform side it stands for all, unless some neighbour is absent.
struct Block<'a> {
    index: usize,
    buffer: Buffer,
    displacement: i64,
    /// The count of each of the messages that it holds.
    message_count: i64,
    layout: Option<&'a Layout>,
}

/// A block that our code is to move, with its place in the staging buffer.
struct Placed<'a> {
    index: usize,
    layout: &'a Layout,
    taken: Taken<'a>,
    offset: usize,
}

/// Whoever makes one vouches that the program has made the call, and that these are the side's peers.
#[derive(Clone, Copy)]
pub struct Side {
    pub layer: &'static Layer,
    pub parameters: Parameters,
    pub direction: Direction,
    pub peers: Peers,
}

impl Side {
    /// Visits the blocks, unless the arguments are for the host to refuse. With `is_use` it counts their use.
    #[inline(always)]
    unsafe fn for_each_block<'a>(
        self,
        call: &Call,
        is_use: bool,
        mut visit: impl FnMut(Block<'a>),
    ) -> Outcome {
        let Side { layer, parameters, peers, .. } = self;
        let is_whole = parameters.form == Form::Uniform && peers.are_all_present();
        for index in (0..if is_whole { 1 } else { peers.blocks }).filter(|&index| peers.is_present(index)) {
            let (mut buffer, displacement) = match parameters.form {
                Form::Uniform => {
                    Some(call.buffer(parameters)).map(|it| (it, it.count.wrapping_mul(index as i64)))
                }
                // SAFETY: the index is a peer's.
                _ => unsafe { call.block(parameters, index) },
            }
            .ok_or(Reason::Arguments)?;
            let message_count = buffer.count;
            let count = message_count.checked_mul(if is_whole { peers.blocks as i64 } else { 1 });
            buffer.count = count.filter(|&count| count >= 0).ok_or(Reason::Arguments)?;
            if buffer.count > 0 {
                // SAFETY: the host would use this type in this call.
                let layout = unsafe {
                    if is_use { types::used(layer, buffer) } else { types::known(buffer.datatype) }
                };
                visit(Block { index, buffer, displacement, message_count, layout });
            }
        }
        Ok(())
    }

    /// Staging pays if it does for the blocks that hold most of the bytes.
    ///
    /// # Safety
    /// See [`Side`].
    #[inline(always)]
    pub unsafe fn pays(self, call: &Call) -> Outcome {
        let (layer, route) = (self.layer, call.prototype.route());
        let (mut gaining, mut losing, mut refusal, mut are_known) = (0usize, 0usize, Reason::Arguments, true);
        let (units, mut safety) = (self.units(call), Ok(()));
        let weigh = |block: Block| {
            let Some(layout) = block.layout else { return are_known = false };
            let (bytes, route) = (layout.bytes(block.buffer.count), route.ok_or(Reason::Function));
            safety = safety.and(units.are_safe(layout, bytes));
            match route.and_then(|route| profit::of_staging(layer, layout, block.message_count, route)) {
                Ok(()) => gaining = gaining.saturating_add(bytes),
                Err(reason) => (losing, refusal) = (losing.saturating_add(bytes), reason),
            }
        };
        // On Open MPI it is the engine that counts use.
        // SAFETY: passed on to the caller.
        unsafe { self.for_each_block(call, layer.open_mpi.is_none() || layer.settings.force, weigh) }?;
        match are_known {
            true if gaining >= losing.max(1) => safety,
            true => Err(refusal),
            false => Err(Reason::Cold),
        }
    }

    /// Tells the report that the host keeps the side. On Open MPI the engine does that.
    ///
    /// # Safety
    /// See [`Side`].
    #[inline(always)]
    pub unsafe fn count_refusal(self, call: &Call, stopwatch: &mut Stopwatch, reason: Reason) {
        let count = |Block { layout, buffer, .. }: Block| {
            if let Some(layout) =
                layout.filter(|layout| !layout.is_predefined || layout.is_scattered(2).is_ok())
            {
                let reason = layout.is_scattered(buffer.count).err().unwrap_or(reason);
                stopwatch.count(layout.row, Err(reason), layout.bytes(buffer.count));
            }
        };
        if self.layer.settings.report && self.layer.open_mpi.is_none() {
            // SAFETY: passed on to the caller.
            _ = unsafe { self.for_each_block(call, false, count) };
        }
    }

    /// Gives the side a staging buffer, fills it as far as is needed, and points the call at it.
    ///
    /// # Safety
    /// See [`Side`]. It must pay.
    pub unsafe fn stage(self, call: &mut Call, stopwatch: &mut Stopwatch, staged: &mut Staged) -> Outcome {
        let (layer, prototype, Parameters { at, form, .. }) = (self.layer, call.prototype, self.parameters);
        let (mut placed, mut len, mut outcome) = (SmallVec::<[Placed; 1]>::new(), 0, Ok(()));
        // Every block is tried, since that is how each layout earns its code.
        // SAFETY: passed on to the caller.
        unsafe {
            self.for_each_block(call, false, |block| match self.place(&block, &mut len) {
                Ok(block) if placed.try_reserve(1).is_ok() => placed.push(block),
                refused => outcome = Err(refused.err().unwrap_or(Reason::NoMemory)),
            })
        }?;
        outcome?;

        let is_receive = self.direction == Direction::Receive;
        let is_lone_receive =
            is_receive && prototype.pattern == Pattern::Message && !prototype.has_one_buffer();
        let Staged { lent: Lent { buffer: loan, lists }, pieces, is_packed } = staged;
        let mut arguments = if form != Form::Uniform {
            let datatype = self.list(call, &placed, lists)?;
            [0, lists[0].address(), lists[1].address(), lists.get(2).map_or(datatype.0, List::address)]
        } else {
            let bytes = placed[0].layout.bytes(call.buffer(self.parameters).count);
            let unit = self.units(call).for_block(call, placed[0].layout, bytes)?;
            len = bytes.saturating_mul(self.peers.blocks);
            [0, bytes / unit.size, unit.datatype.0, 0]
        };

        let mut buffer = Loan::take(len, || parked::reclaim(layer)).ok_or(Reason::NoStaging)?;
        pieces.try_reserve(if is_receive { placed.len() } else { 0 }).map_err(|_| Reason::NoMemory)?;
        for &Placed { taken, offset, layout, .. } in &placed {
            let packed = &mut buffer.bytes()[offset..][..taken.bytes];
            // No status tells how much of a collective's block came, and the hosts let a short one pass. So
            // its buffer starts with what the program had, which also serves `MPI_IN_PLACE`.
            match is_lone_receive {
                true => Staged::await_message(taken, packed)?,
                // SAFETY: passed on to the caller.
                false => unsafe { taken.pack(0, packed) }?,
            }
            if is_receive {
                let Taken { base, count, packer, .. } = taken;
                pieces.push(Piece { packer: packer.clone(), base, count, offset, row: layout.row });
            }
        }
        arguments[0] = buffer.bytes().as_mut_ptr() as usize;
        let changed = &mut call.arguments[at..=self.parameters.datatype()];
        changed.iter_mut().zip(arguments).for_each(|(old, new)| *old = new);
        (*loan, *is_packed) = (Some(buffer), !is_lone_receive);
        placed.iter().for_each(|block| stopwatch.count(block.layout.row, Ok(()), block.taken.bytes));
        Ok(())
    }

    /// Takes a block over from the host, and finds it a place after the first `len` bytes of the buffer.
    #[inline(always)]
    unsafe fn place<'a>(&self, block: &Block<'a>, len: &mut usize) -> Result<Placed<'a>, Reason> {
        let (layout, form) = (block.layout.ok_or(Reason::Cold)?, self.parameters.form);
        let step = if form == Form::Types { 1 } else { layout.extent()? };
        let base = block.buffer.base.wrapping_byte_offset(block.displacement.wrapping_mul(step) as isize);
        // SAFETY: passed on to the caller.
        let taken = unsafe { layout.take(self.layer, Buffer { base, ..block.buffer }, self.direction) }?;
        let offset = match form {
            Form::Uniform => block.index.saturating_mul(taken.bytes),
            Form::Counts => *len,
            Form::Types => len.checked_next_multiple_of(BLOCK_ALIGNMENT).ok_or(Reason::NoStaging)?,
        };
        *len = offset.saturating_add(taken.bytes);
        Ok(Placed { index: block.index, layout, taken, offset })
    }

    #[inline(always)]
    fn units(&self, call: &Call) -> Units {
        Units::of(self.layer, call, self.direction, self.parameters.form, self.peers.are_remote)
    }

    /// Makes the lists of counts, displacements and perhaps types. Gives the type if all blocks share one.
    fn list(&self, call: &mut Call, placed: &[Placed], lists: &mut Vec<List>) -> Result<Handle, Reason> {
        let (prototype, is_wide) = (call.prototype, call.host.abi.has_wide_handles());
        let (units, counts) = (self.units(call), placed.iter().map(|block| block.taken.count));
        let is_shared = self.parameters.form == Form::Counts;
        let shared = is_shared.then(|| units.for_all(call, placed[0].layout, counts)).transpose()?;
        let entry = |handle: Handle| if is_wide { handle.0 as i64 } else { (handle.0 as i32).into() };
        let mut rows = Vec::new();
        rows.try_reserve_exact(self.peers.blocks).map_err(|_| Reason::NoMemory)?;
        // SAFETY: each index is a peer's. An empty block keeps its type.
        let types = (0..self.peers.blocks).map(|index| unsafe { call.block(self.parameters, index) });
        rows.extend(types.map(|block| [0, 0, block.map_or(0, |(block, _)| entry(block.datatype))]));
        for &Placed { index, layout, taken, offset } in placed {
            let unit = shared.map_or_else(|| units.for_block(call, layout, taken.bytes), Ok)?;
            let displacement = offset / shared.map_or(1, |unit| unit.size);
            rows[index] = [(taken.bytes / unit.size) as i64, displacement as i64, entry(unit.datatype)];
        }
        let widths = [prototype.is_large, prototype.has_wide_displacements(self.parameters), is_wide];
        for (column, is_wide) in widths.into_iter().enumerate().take(if shared.is_some() { 2 } else { 3 }) {
            lists.push(List::new(rows.iter().map(|row| row[column]), is_wide).ok_or(Reason::NoStaging)?);
        }
        Ok(shared.map_or(Handle::default(), |unit| unit.datatype))
    }
}
