//! Against `MPI_Pack` and `MPI_Unpack`, if `PACKJIT_MPI_LIBRARY` names an MPI's library.

use packjit_mpi_host::Host;
use packjit_testkit::shapes::{Size, shapes};
use strum::VariantArray;

use super::{Contest, Timer};

pub fn run(timer: &mut impl Timer) {
    let Some(library) = std::env::var_os("PACKJIT_MPI_LIBRARY") else {
        return eprintln!("To compare with an MPI too, set PACKJIT_MPI_LIBRARY to its libmpi.so.");
    };
    // SAFETY: the user says that this is an MPI, and nothing else here starts one.
    let host = unsafe { Host::start(library) }.unwrap_or_else(|error| panic!("{error}"));
    eprintln!("The MPI is {}.", host.version);
    for &size in Size::VARIANTS {
        for (shape, case) in shapes(size) {
            let (packer, live) = (case.datatype.commit().unwrap(), host.create(&case.datatype).unwrap());
            let (count, handle) = (case.count, live.handle());
            let mut memory = vec![1u8; case.datatype.span(count).unwrap().end as usize];
            let mut packed = vec![1u8; case.size()];
            let [pack, unpack] = ["pack against MPI", "unpack against MPI"].map(|operation| Contest {
                operation,
                shape,
                size,
                bytes: Some(case.size()),
            });
            timer.time(pack, "packjit", || packer.pack(&memory, count, &mut packed).unwrap());
            timer.time(unpack, "packjit", || packer.unpack(&packed, &mut memory, count).unwrap());
            // SAFETY: `create` gives the type packjit's bounds, and the memory holds its span.
            unsafe {
                timer.time(pack, "MPI", || {
                    host.pack(memory.as_ptr().cast(), count, handle, &mut packed).unwrap()
                });
                timer.time(unpack, "MPI", || {
                    host.unpack(&packed, memory.as_mut_ptr().cast(), count, handle).unwrap()
                });
            }
        }
    }
    // SAFETY: every type has been freed.
    unsafe { host.functions.Finalize() }.unwrap();
}
