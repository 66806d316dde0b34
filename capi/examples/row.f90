! Packs one row of a matrix. With packjit installed under $PREFIX:
!
!     gfortran $PREFIX/include/packjit.f90 row.f90 $(pkg-config --libs packjit) && ./a.out
program row
    use, intrinsic :: iso_c_binding, only: c_double, c_ptr, c_size_t, c_sizeof
    use packjit
    implicit none

    ! Row 2 of a 4 x 5 matrix. As in MPI, starts count from 0.
    character(*), parameter :: second_row = "subarray([4, 5], [1, 5], [1, 0], fortran, double_precision)"
    real(c_double) :: matrix(4, 5), packed(5)
    type(c_ptr) :: datatype, packer
    integer :: i

    matrix = reshape([(i, i = 1, size(matrix))], shape(matrix))
    call check(packjit_type_parse(second_row, datatype))
    call check(packjit_commit(datatype, packer))
    call check(packjit_pack(packer, matrix, 1_c_size_t, packed, c_sizeof(packed)))
    call packjit_type_free(datatype)
    call packjit_packer_free(packer)

    print "(5f6.1)", packed
    if (any(nint(packed) /= nint(matrix(2, :)))) error stop "the row is wrong"

contains

    subroutine check(error)
        integer, intent(in) :: error
        if (error /= 0) error stop packjit_last_error()
    end subroutine check
end program row
