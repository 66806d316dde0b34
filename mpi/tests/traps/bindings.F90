! The traps in Fortran. BINDING picks mpif.h (1), use mpi (2) or use mpi_f08 (3).
#if BINDING == 3
#define HANDLE(kind) type(kind)
#define STATUS type(MPI_Status) :: status
#define INTEGER_OF(handle) handle%MPI_VAL
#else
#define HANDLE(kind) integer
#define STATUS integer :: status(MPI_STATUS_SIZE)
#define INTEGER_OF(handle) handle
#endif

program bindings
#if BINDING == 2
  use mpi
#elif BINDING == 3
  use mpi_f08
#endif
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  interface
    subroutine receive_in_c(ints, datatype, peer, request) bind(c)
      import :: c_int
      integer(c_int) :: ints(*), datatype, peer, request
    end subroutine
  end interface
  integer, parameter :: n = 3000
  integer, volatile :: mine(2 * n), got(2 * n), packed(n)
  integer :: rank, peer, transcript, position, received, round, i, ierror
  HANDLE(MPI_Datatype) :: column
  HANDLE(MPI_Request) :: requests(2)
  STATUS
  character(16) :: path
  logical :: done

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  peer = ieor(rank, 1)
  write (path, '(a, i0, a)') 'rank-', rank, '.txt'
  open (newunit=transcript, file=path, status='replace')
  call MPI_Type_vector(n, 1, 2, MPI_INTEGER, column, ierror)
  call MPI_Type_set_name(column, 'column', ierror)
  call MPI_Type_commit(column, ierror)
  mine = [(rank * 10000 + i, i = 1, 2 * n)]
  got = -1

  ! Often enough for the layer to compile the type with its default settings.
  do round = 1, 100
    call MPI_Sendrecv(mine, 1, column, peer, 0, got, 1, column, peer, 0, MPI_COMM_WORLD, status, ierror)
    call expect('sendrecv', peer, n)
  end do

  position = 0
  call MPI_Pack(mine, 1, column, packed, 4 * n, position, MPI_COMM_WORLD, ierror)
  position = 0
  call MPI_Unpack(packed, 4 * n, position, got, 1, column, MPI_COMM_WORLD, ierror)
  call expect('pack', rank, n)

  call MPI_Irecv(got, 1, column, peer, 0, MPI_COMM_WORLD, requests(1), ierror)
  call MPI_Isend(mine, 1, column, peer, 0, MPI_COMM_WORLD, requests(2), ierror)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
  call expect('waitall', peer, n)

  packed = mine(1::2)
  call MPI_Irecv(got, 1, column, peer, 0, MPI_COMM_WORLD, requests(1), ierror)
  call MPI_Send(packed, 7, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, ierror)
  done = .false.
  do while (.not. done)
    call MPI_Test(requests(1), done, status, ierror)
  end do
  call MPI_Get_elements(status, column, received, ierror)
  call expect('short', peer, received)

  call receive_in_c(got, INTEGER_OF(column), peer, INTEGER_OF(requests(1)))
  call MPI_Send(mine, 1, column, peer, 0, MPI_COMM_WORLD, ierror)
  call MPI_Wait(requests(1), status, ierror)
  call expect('posted in C', peer, n)

  call MPI_Recv_init(got, 1, column, peer, 0, MPI_COMM_WORLD, requests(1), ierror)
  call MPI_Send_init(mine, 1, column, peer, 0, MPI_COMM_WORLD, requests(2), ierror)
  call MPI_Type_free(column, ierror)
  do round = 1, 2
    call MPI_Startall(2, requests, ierror)
    do i = 1, 2
      call MPI_Waitany(2, requests, position, status, ierror)
    end do
    call expect('persistent', peer, n)
  end do
  do i = 1, 2
    call MPI_Request_free(requests(i), ierror)
  end do

  write (transcript, '(a)') 'finished'
  close (transcript)
  call MPI_Finalize(ierror)

contains

  subroutine expect(what, sender, arrived)
    character(*), intent(in) :: what
    integer, intent(in) :: sender, arrived
    integer :: k
    write (transcript, *) what, arrived, sum(got)
    do k = 1, 2 * n
      if (got(k) /= merge(sender * 10000 + k, -1, mod(k, 2) == 1 .and. k < 2 * arrived)) error stop what
    end do
    got = -1
  end subroutine

end program
