//! The functions that move data between ranks. `staging` knows each only by the names of its parameters.

use crate::staging::{self, Pattern, Prototype};

macro_rules! transfer {
    ($name:ident as $listed:ident, $pattern:ident, $is_large:expr, ($($word:ident)*) $(, else $plain:ident)?) => {
        const _: () = {
            const PROTOTYPE: Prototype =
                Prototype::new(stringify!($listed), Pattern::$pattern, $is_large, &[$(stringify!($word)),*]);
            transfer!(@define $name ($($word)*) [$($word),*] $($plain)?);
        };
    };
    (@define $name:ident $words:tt $list:tt $($plain:ident)?) => {
        export!($name $words |layer, next| match staging::may_concern(layer, &PROTOTYPE, &$list) {
            true => staging::stage(layer, &PROTOTYPE, &mut $list, &next),
            false => next(&$list),
        } $(, else staging::call_narrowed(&PROTOTYPE, &mut $list, &|words| transfer!(@call $plain words $words)))?);
    };
    (@call $function:ident $slice:ident ($($word:ident)*)) => {{
        unsafe extern "C-unwind" {
            fn $function($($word: usize),*) -> std::ffi::c_int;
        }
        call_with_words!($function, $slice, $($word)*)
    }};
}

/// Functions that are staged, each with its large-count form.
macro_rules! staged {
    ($pattern:ident $words:tt: $($plain:ident $large:ident),*) => {$(
        transfer!($plain as $plain, $pattern, false, $words);
        transfer!($large as $plain, $pattern, true, $words, else $plain);
    )*};
}

/// A collective, and its non-blocking form.
macro_rules! collective {
    ($pattern:ident ($($word:ident)*): $plain:ident $large:ident, $started:ident $started_large:ident) => {
        staged!($pattern ($($word)*): $plain $large);
        staged!($pattern ($($word)* request): $started $started_large);
    };
}

/// Functions that always pass through. They are here so that the report can list them.
macro_rules! counted {
    ($words:tt: $($name:ident)*) => {
        $(transfer!($name as $name, Counted, false, $words);)*
    };
}

staged!(Message (sendbuf count datatype dest tag comm):
    MPI_Send MPI_Send_c, MPI_Ssend MPI_Ssend_c, MPI_Rsend MPI_Rsend_c);
staged!(Message (sendbuf count datatype dest tag comm request):
    MPI_Isend MPI_Isend_c, MPI_Issend MPI_Issend_c, MPI_Irsend MPI_Irsend_c);
staged!(Message (recvbuf count datatype source tag comm status): MPI_Recv MPI_Recv_c);
staged!(Message (recvbuf count datatype source tag comm request): MPI_Irecv MPI_Irecv_c);
staged!(Message (recvbuf count datatype message status): MPI_Mrecv MPI_Mrecv_c);
staged!(Message (sendbuf sendcount sendtype dest sendtag recvbuf recvcount recvtype source recvtag comm status):
    MPI_Sendrecv MPI_Sendrecv_c);
staged!(Message (buffer count datatype dest sendtag source recvtag comm status):
    MPI_Sendrecv_replace MPI_Sendrecv_replace_c);

collective!(Broadcast (buffer count datatype root comm): MPI_Bcast MPI_Bcast_c, MPI_Ibcast MPI_Ibcast_c);
collective!(Gather (sendbuf sendcount sendtype recvbuf recvcount recvtype root comm):
    MPI_Gather MPI_Gather_c, MPI_Igather MPI_Igather_c);
collective!(Gather (sendbuf sendcount sendtype recvbuf recvcounts displs recvtype root comm):
    MPI_Gatherv MPI_Gatherv_c, MPI_Igatherv MPI_Igatherv_c);
collective!(Scatter (sendbuf sendcount sendtype recvbuf recvcount recvtype root comm):
    MPI_Scatter MPI_Scatter_c, MPI_Iscatter MPI_Iscatter_c);
collective!(Scatter (sendbuf sendcounts displs sendtype recvbuf recvcount recvtype root comm):
    MPI_Scatterv MPI_Scatterv_c, MPI_Iscatterv MPI_Iscatterv_c);
collective!(Allgather (sendbuf sendcount sendtype recvbuf recvcount recvtype comm):
    MPI_Allgather MPI_Allgather_c, MPI_Iallgather MPI_Iallgather_c);
collective!(Allgather (sendbuf sendcount sendtype recvbuf recvcounts displs recvtype comm):
    MPI_Allgatherv MPI_Allgatherv_c, MPI_Iallgatherv MPI_Iallgatherv_c);
collective!(Alltoall (sendbuf sendcount sendtype recvbuf recvcount recvtype comm):
    MPI_Alltoall MPI_Alltoall_c, MPI_Ialltoall MPI_Ialltoall_c);
collective!(Alltoall (sendbuf sendcounts sdispls sendtype recvbuf recvcounts rdispls recvtype comm):
    MPI_Alltoallv MPI_Alltoallv_c, MPI_Ialltoallv MPI_Ialltoallv_c);
collective!(Alltoall (sendbuf sendcounts sdispls sendtypes recvbuf recvcounts rdispls recvtypes comm):
    MPI_Alltoallw MPI_Alltoallw_c, MPI_Ialltoallw MPI_Ialltoallw_c);
collective!(NeighbourAllgather (sendbuf sendcount sendtype recvbuf recvcount recvtype comm):
    MPI_Neighbor_allgather MPI_Neighbor_allgather_c, MPI_Ineighbor_allgather MPI_Ineighbor_allgather_c);
collective!(NeighbourAllgather (sendbuf sendcount sendtype recvbuf recvcounts displs recvtype comm):
    MPI_Neighbor_allgatherv MPI_Neighbor_allgatherv_c, MPI_Ineighbor_allgatherv MPI_Ineighbor_allgatherv_c);
collective!(NeighbourAlltoall (sendbuf sendcount sendtype recvbuf recvcount recvtype comm):
    MPI_Neighbor_alltoall MPI_Neighbor_alltoall_c, MPI_Ineighbor_alltoall MPI_Ineighbor_alltoall_c);
collective!(NeighbourAlltoall (sendbuf sendcounts sdispls sendtype recvbuf recvcounts rdispls recvtype comm):
    MPI_Neighbor_alltoallv MPI_Neighbor_alltoallv_c, MPI_Ineighbor_alltoallv MPI_Ineighbor_alltoallv_c);
collective!(NeighbourAlltoall (sendbuf sendcounts sdispls sendtypes recvbuf recvcounts rdispls recvtypes comm):
    MPI_Neighbor_alltoallw MPI_Neighbor_alltoallw_c, MPI_Ineighbor_alltoallw MPI_Ineighbor_alltoallw_c);

counted!((sendbuf count datatype dest tag comm): MPI_Bsend);
counted!((sendbuf count datatype dest tag comm out):
    MPI_Ibsend MPI_Send_init MPI_Ssend_init MPI_Rsend_init MPI_Bsend_init);
counted!((recvbuf count datatype source tag comm out): MPI_Recv_init);
counted!((recvbuf count datatype message out): MPI_Imrecv);
counted!((input recvbuf count datatype op comm): MPI_Allreduce);
counted!((input recvbuf count datatype op receiver comm): MPI_Reduce);
// The target's side of a one-sided call is described as if its displacement were an address.
counted!((sendbuf count datatype dest recvbuf target_count target_type win): MPI_Put MPI_Get);
counted!((sendbuf count datatype dest recvbuf target_count target_type win out): MPI_Rput MPI_Rget);
counted!((sendbuf count datatype dest recvbuf target_count target_type op win): MPI_Accumulate);
counted!((file sendbuf count datatype out): MPI_File_read MPI_File_read_all MPI_File_write MPI_File_write_all);
counted!((file offset sendbuf count datatype out):
    MPI_File_read_at MPI_File_read_at_all MPI_File_write_at MPI_File_write_at_all);
