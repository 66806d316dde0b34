//! `--verify`, which repeats every pack of the program's own data with the host's code.

use std::ffi::c_void;

use memmap2::MmapMut;
use packjit::{Packer, Source};
use packjit_mpi_host::{Handle, Host, HostType, signature};

use crate::layer::{Buffer, by_host_alone};
use crate::report::abridge;
use crate::stderr::fail;

/// Ends the process unless the host packs the program's own data as `packer` does.
///
/// # Safety
/// The buffer can be read, and `packer` was made from its type.
#[cold]
pub unsafe fn verify(host: &Host, buffer: Buffer, packer: &Packer) {
    /// MPICH 4.0's `MPI_Pack` refuses `MPI_BOTTOM`, so the base is moved one way and the type the other.
    const SHIFT: i64 = 4096;
    let (datatype, count) = (packer.datatype(), buffer.count as usize);
    let Ok(bytes) = i32::try_from(datatype.size() * count) else { return };
    let (Ok(mut ours), Ok(mut hosts)) =
        (MmapMut::map_anon(bytes as usize), MmapMut::map_anon(bytes as usize))
    else {
        return;
    };
    // SAFETY: the caller vouches for the buffer, and the new type is ours.
    let mut pack_both = || unsafe {
        packer.pack(Source::from_raw(buffer.base), count, &mut ours)?;
        if !buffer.base.is_null() {
            return host.pack(buffer.base, count, buffer.datatype, &mut hosts);
        }
        let mut shifted = Handle::default();
        host.functions.Type_create_hindexed_block(1, count as i32, &-SHIFT, buffer.datatype, &mut shifted)?;
        host.pack(SHIFT as *const c_void, 1, HostType::adopt(host, shifted).commit()?.handle(), &mut hosts)
    };
    by_host_alone(&mut pack_both).unwrap_or_else(|error| fail(error));
    if *ours != *hosts {
        signature::clear_padding(datatype, &mut ours);
        signature::clear_padding(datatype, &mut hosts);
    }
    if let Some(at) = ours.iter().zip(hosts.iter()).position(|(ours, hosts)| ours != hosts) {
        let (datatype, version) = (abridge(datatype), &host.version);
        fail(format_args!(
            "verify failed: packed byte {at} of {count} × {datatype} is not what {version} packs"
        ));
    }
}
