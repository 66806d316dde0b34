//! From a packjit type to a live `MPI_Datatype`.

use std::ffi::c_int;

use foldhash::HashMap;
use packjit::{Contents, Datatype, Distribution};

use crate::error::int;
use crate::{Error, Handle, Host, Result};

/// A live `MPI_Datatype`, which is freed when this is dropped, unless MPI has ended.
pub struct HostType<'h> {
    host: &'h Host,
    handle: Handle,
}

impl<'h> HostType<'h> {
    /// Takes over the duty to free a type.
    ///
    /// # Safety
    /// `handle` is valid, and if it is derived nobody else frees it.
    pub unsafe fn adopt(host: &'h Host, handle: Handle) -> HostType<'h> {
        HostType { host, handle: host.abi.clean(handle) }
    }

    /// The handle, which is valid for as long as `self` lives.
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// Commits the type.
    ///
    /// # Errors
    /// If the host reports one.
    pub fn commit(mut self) -> Result<HostType<'h>> {
        // SAFETY: `adopt` was promised a valid handle.
        unsafe { self.host.functions.Type_commit(&mut self.handle) }?;
        Ok(self)
    }
}

impl Drop for HostType<'_> {
    fn drop(&mut self) {
        // SAFETY: `adopt` was promised a valid handle that is ours to free.
        unsafe {
            if self.host.is_running() && self.host.is_derived(self.handle) {
                _ = self.host.functions.Type_free(&mut self.handle);
            }
        }
    }
}

impl Host {
    /// Builds and commits the same type in the host. Wherever the host would choose another lower bound or
    /// extent, that part is resized to packjit's. Call it only on a thread that may call MPI.
    ///
    /// # Errors
    /// If MPI is not running, the host lacks one of the predefined types, or a count does not fit in an
    /// `int`.
    pub fn create(&self, datatype: &Datatype) -> Result<HostType<'_>> {
        Creator { host: self, keep_bounds: true, made: HashMap::default() }.finish(datatype)
    }

    /// [`create`](Self::create) with exactly the type's own constructors, and whatever bounds the host
    /// then gives: what a C program would get.
    ///
    /// # Errors
    /// As for `create`.
    pub fn create_verbatim(&self, datatype: &Datatype) -> Result<HostType<'_>> {
        Creator { host: self, keep_bounds: false, made: HashMap::default() }.finish(datatype)
    }
}

struct Creator<'h, 't> {
    host: &'h Host,
    keep_bounds: bool,
    made: HashMap<&'t Datatype, HostType<'h>>,
}

impl<'h, 't> Creator<'h, 't> {
    fn finish(mut self, datatype: &'t Datatype) -> Result<HostType<'h>> {
        if !self.host.is_running() {
            return Err(Error::NotRunning);
        }
        self.create(datatype)?.commit()
    }

    fn create(&mut self, datatype: &'t Datatype) -> Result<HostType<'h>> {
        let mut children = Vec::with_capacity(datatype.children().len());
        for child in datatype.children() {
            if !self.made.contains_key(child) {
                let made = self.create(child)?;
                self.made.insert(child, made);
            }
            children.push(self.made[child].handle);
        }
        let made = self.construct(datatype.contents(), &children)?;
        let (lb, extent) = (datatype.lb(), datatype.extent());
        if self.keep_bounds && self.host.bounds(made.handle)? != (lb, extent) {
            return self.construct(Contents::Resized { lb, extent, child: datatype }, &[made.handle]);
        }
        Ok(made)
    }

    fn construct(&self, contents: Contents, children: &[Handle]) -> Result<HostType<'h>> {
        let (mpi, constants) = (&self.host.functions, &self.host.constants);
        let (child, mut handle) = (children.first().copied().unwrap_or_default(), Handle::default());
        let new = &mut handle;
        let len = |list: &[i64]| int(list.len() as i64);
        let ints = |list: &[i64]| list.iter().map(|&value| int(value)).collect::<Result<Vec<c_int>>>();
        // SAFETY: the children are live, and `Datatype` has checked that the lists are equally long.
        unsafe {
            match contents {
                Contents::Predefined(predefined) => {
                    *new = self.host.predefined(predefined)?;
                    let mut size = 0;
                    mpi.Type_size_x(*new, &mut size)?;
                    if size == predefined.size() as i64 { Ok(()) } else { Err(Error::NoSuchType(predefined)) }
                }
                Contents::Dup { .. } => mpi.Type_dup(child, new),
                Contents::Contiguous { count, .. } => mpi.Type_contiguous(int(count)?, child, new),
                Contents::Vector { count, length, stride, .. } => {
                    mpi.Type_vector(int(count)?, int(length)?, int(stride)?, child, new)
                }
                Contents::Hvector { count, length, byte_stride, .. } => {
                    mpi.Type_create_hvector(int(count)?, int(length)?, byte_stride, child, new)
                }
                Contents::Indexed { lengths, displacements: at, .. } => {
                    mpi.Type_indexed(len(at)?, ints(lengths)?.as_ptr(), ints(at)?.as_ptr(), child, new)
                }
                Contents::Hindexed { lengths, byte_displacements: at, .. } => {
                    mpi.Type_create_hindexed(len(at)?, ints(lengths)?.as_ptr(), at.as_ptr(), child, new)
                }
                Contents::IndexedBlock { length, displacements: at, .. } => {
                    mpi.Type_create_indexed_block(len(at)?, int(length)?, ints(at)?.as_ptr(), child, new)
                }
                Contents::HindexedBlock { length, byte_displacements: at, .. } => {
                    mpi.Type_create_hindexed_block(len(at)?, int(length)?, at.as_ptr(), child, new)
                }
                Contents::Struct { lengths, byte_displacements: at, .. } => {
                    let children = self.host.abi.array(children);
                    mpi.Type_create_struct(
                        len(at)?,
                        ints(lengths)?.as_ptr(),
                        at.as_ptr(),
                        children.as_ptr(),
                        new,
                    )
                }
                Contents::Subarray { sizes, subsizes, starts, order, .. } => mpi.Type_create_subarray(
                    len(sizes)?,
                    ints(sizes)?.as_ptr(),
                    ints(subsizes)?.as_ptr(),
                    ints(starts)?.as_ptr(),
                    constants.orders[order as usize],
                    child,
                    new,
                ),
                Contents::Darray { size, rank, sizes, distributions, processes, order, .. } => {
                    let (kinds, blocks) = self.distributions(&distributions)?;
                    mpi.Type_create_darray(
                        int(size)?,
                        int(rank)?,
                        len(sizes)?,
                        ints(sizes)?.as_ptr(),
                        kinds.as_ptr(),
                        blocks.as_ptr(),
                        ints(processes)?.as_ptr(),
                        constants.orders[order as usize],
                        child,
                        new,
                    )
                }
                Contents::Resized { lb, extent, .. } => mpi.Type_create_resized(child, lb, extent, new),
            }?;
            Ok(HostType::adopt(self.host, handle))
        }
    }

    fn distributions(&self, distributions: &[Distribution]) -> Result<(Vec<c_int>, Vec<c_int>)> {
        let constants = &self.host.constants;
        let arguments = |distribution: &Distribution| {
            let (kind, block) = match *distribution {
                Distribution::Block(block) => (0, block),
                Distribution::Cyclic(block) => (1, block),
                Distribution::None => (2, None),
            };
            if block == Some(constants.default_darg.into()) {
                return Err(Error::ReservedBlockSize(constants.default_darg));
            }
            Ok((constants.distributions[kind], block.map_or(Ok(constants.default_darg), int)?))
        };
        distributions.iter().map(arguments).collect()
    }
}
