//! The host's own pack of a program's buffer, to time ours against or to verify it.

use packjit::Datatype;
use packjit_mpi_host::{Handle, Host, HostType, Result, signature};

use crate::layer::Buffer;
use crate::report::{abridge, fail};

pub struct Witness {
    host: &'static Host,
    buffer: Buffer,
    _owned: Option<HostType<'static>>,
}

impl Witness {
    /// # Safety
    /// The type is committed, and it and the data outlive the result.
    pub unsafe fn borrowing(host: &'static Host, buffer: Buffer) -> Result<Witness> {
        // MPICH 4.0's MPI_Pack refuses MPI_BOTTOM.
        if buffer.base.is_null() {
            // SAFETY: passed on to the caller.
            return unsafe { Witness::owning(host, buffer) };
        }
        Ok(Witness { host, buffer, _owned: None })
    }

    /// Wraps the type in one of our own, which keeps it alive. A duplicate would run the program's callbacks.
    ///
    /// # Safety
    /// The type is live, and the data outlives the result.
    pub unsafe fn owning(host: &'static Host, buffer: Buffer) -> Result<Witness> {
        const SHIFT: i64 = 4096;
        let (count, mut new) = (buffer.count.try_into().unwrap_or(-1), Handle::default());
        // SAFETY: the caller vouches for the type, and `new` is ours.
        let owned = unsafe {
            host.functions.Type_create_hindexed_block(1, count, &-SHIFT, buffer.datatype, &mut new)?;
            HostType::adopt(host, new).commit()?
        };
        let base = buffer.base.wrapping_byte_add(SHIFT as usize);
        Ok(Witness { host, buffer: Buffer { base, count: 1, datatype: owned.handle() }, _owned: Some(owned) })
    }

    pub fn pack(&self, packed: &mut [u8]) -> Result<()> {
        let Buffer { base, count, datatype } = self.buffer;
        // SAFETY: the constructors were promised the type and the data.
        unsafe { self.host.pack(base, count as usize, datatype, packed) }
    }

    /// Ends the process unless the host packs the same bytes.
    #[cold]
    pub fn verify(&self, datatype: &Datatype, ours: &[u8]) {
        let (mut ours, mut hosts) = (ours.to_vec(), vec![0; ours.len()]);
        self.pack(&mut hosts).unwrap_or_else(|error| fail(error));
        if ours == hosts {
            return;
        }
        signature::clear_padding(datatype, &mut ours);
        signature::clear_padding(datatype, &mut hosts);
        if let Some(at) = ours.iter().zip(&hosts).position(|(ours, hosts)| ours != hosts) {
            let (count, version) = (ours.len() / datatype.size(), &self.host.version);
            let datatype = abridge(datatype);
            fail(format_args!(
                "verify failed: packed byte {at} of {count} × {datatype} is not what {version} packs"
            ));
        }
    }
}
