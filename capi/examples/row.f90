! Packs one row of a matrix, calling the C library through iso_c_binding.
!
!     gfortran row.f90 $(pkg-config --libs packjit) && ./a.out
program row
    use, intrinsic :: iso_c_binding
    implicit none

    interface
        integer(c_int) function packjit_type_parse(text, datatype) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
            type(c_ptr), intent(out) :: datatype
        end function
        integer(c_int) function packjit_commit(datatype, packer) bind(c)
            import
            type(c_ptr), value :: datatype
            type(c_ptr), intent(out) :: packer
        end function
        integer(c_int) function packjit_pack(packer, base, count, packed, packed_len) bind(c)
            import
            type(c_ptr), value :: packer
            type(*), intent(in) :: base(*)
            type(*) :: packed(*)
            integer(c_size_t), value :: count, packed_len
        end function
        subroutine packjit_type_free(datatype) bind(c)
            import
            type(c_ptr), value :: datatype
        end subroutine
        subroutine packjit_packer_free(packer) bind(c)
            import
            type(c_ptr), value :: packer
        end subroutine
    end interface

    ! Row 2 of a 4 x 5 matrix. As in MPI, starts count from 0.
    character(*), parameter :: second_row = 'subarray([4, 5], [1, 5], [1, 0], fortran, double_precision)'
    real(c_double) :: matrix(4, 5), packed(5)
    type(c_ptr) :: datatype, packer
    integer :: i

    matrix = reshape([(i, i = 1, size(matrix))], shape(matrix))
    if (packjit_type_parse(second_row // c_null_char, datatype) /= 0) error stop 'the type is not valid'
    if (packjit_commit(datatype, packer) /= 0) error stop 'the commit failed'
    if (packjit_pack(packer, matrix, 1_c_size_t, packed, c_sizeof(packed)) /= 0) error stop 'the pack failed'
    call packjit_type_free(datatype)
    call packjit_packer_free(packer)

    print '(5f6.1)', packed
    if (any(nint(packed) /= nint(matrix(2, :)))) error stop 'the row is wrong'
end program
