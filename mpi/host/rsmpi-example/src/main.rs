//! Converts types between rsmpi and packjit in both directions, and sends a matrix's column round a ring.

use std::error::Error;

use mpi::datatype::{DatatypeRef, MutView, UserDatatype};
use mpi::point_to_point::send_receive_into;
use mpi::raw::{AsRaw, FromRaw};
use mpi::traits::{Communicator, Equivalence};
use packjit::Datatype;
use packjit_mpi_host::{Handle, Host};

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI is already initialised")?;
    let (world, host) = (universe.world(), Host::find()?);
    let (rank, ranks) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % ranks, (rank + ranks - 1) % ranks);
    let matrix: Vec<i32> = (0..16).map(|index| 100 * rank + index).collect();

    // From MPI to packjit, which then does the packing.
    let column = UserDatatype::vector(4, 1, 4, &i32::equivalent_datatype());
    // SAFETY: `column` keeps its handle valid.
    let column = unsafe { host.read(Handle::from_raw(column.as_raw())) }?;
    let mut packed = [0i32; 4];
    column.commit()?.pack(matrix.as_slice(), 1, &mut packed)?;

    // From packjit to MPI, which receives the column as a diagonal.
    let diagonal = host.create(&Datatype::parse("vector(4, 1, 5, int32_t)")?)?;
    let mut received = [0i32; 16];
    // SAFETY: `diagonal` keeps its handle valid, and one diagonal fits in `received`.
    unsafe {
        let diagonal = DatatypeRef::from_raw(diagonal.handle().into_raw());
        let mut view = MutView::with_count_and_datatype(&mut received[..], 1, &diagonal);
        send_receive_into(
            &packed[..],
            &world.process_at_rank(next),
            &mut view,
            &world.process_at_rank(previous),
        );
    }

    let diagonal: Vec<_> = received.into_iter().step_by(5).collect();
    assert_eq!(diagonal, [0, 4, 8, 12].map(|index| 100 * previous + index));
    println!("rank {rank} packed {column} and received {diagonal:?}");
    Ok(())
}
