! Passes each kind of argument through the Fortran module. The C tests check what the functions do.
module callbacks
    use, intrinsic :: iso_c_binding, only: c_bool, c_f_pointer, c_int, c_int64_t, c_ptr, c_size_t
    implicit none (type, external)
    private
    public :: add_piece, count_release

contains

    function add_piece(displacement, length, context) result(go_on) bind(c)
        integer(c_int64_t), value :: displacement
        integer(c_size_t), value :: length
        type(c_ptr), value :: context
        logical(c_bool) :: go_on
        integer, pointer :: total
        call c_f_pointer(context, total)
        total = total + int(100 * displacement + length)
        go_on = displacement < 8
    end function add_piece

    function count_release(owner, key, value, extra_state) result(error) bind(c)
        type(c_ptr), value :: owner, key, value, extra_state
        integer(c_int) :: error
        integer, pointer :: total, released
        associate (unused => [owner, key])
        end associate
        call c_f_pointer(extra_state, total)
        call c_f_pointer(value, released)
        total = total + released
        error = 0
    end function count_release
end module callbacks

program module_test
    use, intrinsic :: iso_c_binding, only: c_associated, c_bool, c_double, c_int, c_int64_t, c_intptr_t, c_loc, &
            c_null_char, c_null_ptr, c_ptr, c_size_t, c_sizeof
    use callbacks, only: add_piece, count_release
    use packjit
    implicit none (type, external)

    integer, parameter :: z = c_size_t, i8 = c_int64_t
    ! Packs the first, third and fifth of some integers.
    type(c_ptr) :: odd

    odd = committed("vector(3, 1, 2, int)")
    call any_type_and_rank()
    call sections()
    call kept_addresses()
    call index_lists()
    call parts()
    call absolute_addresses()
    call strings()
    call lists_and_structs()
    call procedures()
    call packjit_packer_free(odd)

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop "wrong: " // what // "; last error: " // packjit_last_error()
    end subroutine check

    subroutine ok(error)
        integer(c_int), intent(in) :: error
        call check(error == PACKJIT_ERROR_NONE, "a call failed")
    end subroutine ok

    subroutine fails(error, expected, words)
        integer(c_int), intent(in) :: error, expected
        character(*), intent(in) :: words
        call check(error == expected, words)
        call check(index(packjit_last_error(), words) > 0, words)
    end subroutine fails

    function committed(text) result(packer)
        character(*), intent(in) :: text
        type(c_ptr) :: datatype, packer
        call ok(packjit_type_parse(text, datatype))
        call ok(packjit_commit(datatype, packer))
        call packjit_type_free(datatype)
    end function committed

    subroutine any_type_and_rank()
        type, bind(c) :: record
            integer(c_int) :: fields(5)
        end type record
        integer(c_int), allocatable :: cube(:, :, :)
        integer(c_int) :: packed(3), i
        character(4) :: words(5)
        character(12) :: line
        complex(c_double) :: numbers(2, 2), copies(1, 1, 1, 1, 1, 2, 2)
        type(c_ptr) :: packer

        allocate (cube, source=reshape([(i, i = 1, 24)], [2, 3, 4]))
        call ok(packjit_pack(odd, cube, 1_z, packed, 12_z))
        call check(all(packed == [1, 3, 5]), "an allocatable array")
        call ok(packjit_pack(odd, cube(2, 1, 2), 1_z, packed, 12_z))
        call check(all(packed == [8, 10, 12]), "an element as the base")
        call ok(packjit_pack(odd, record([9, 8, 7, 6, 5]), 1_z, packed, 12_z))
        call check(all(packed == [9, 7, 5]), "a derived type")
        call pack_assumed_size(cube, packed)
        call check(all(packed == [1, 3, 5]), "an assumed size")
        call ok(packjit_unpack(odd, [-1, -3, -5], 12_z, cube, 1_z))
        call check(all(cube(:, :, 1) == reshape([-1, 2, -3, 4, -5, 6], [2, 3])), "unpacking")

        words = ["pack", "----", "ed t", "----", "ext."]
        call ok(packjit_pack(odd, words, 1_z, line, 12_z))
        call check(line == "packed text.", "characters")

        packer = committed("double_complex")
        numbers = reshape([(cmplx(i, -i, c_double), i = 1, 4)], [2, 2])
        call ok(packjit_copy(packer, numbers, copies, 4_z))
        call check(all(nint(aimag(pack(copies, .true.))) == [-1, -2, -3, -4]), "seven dimensions")
        call packjit_packer_free(packer)
    end subroutine any_type_and_rank

    subroutine pack_assumed_size(values, packed)
        integer(c_int), intent(in) :: values(2, *)
        integer(c_int), intent(inout) :: packed(:)
        call ok(packjit_pack(odd, values, 1_z, packed, 12_z))
    end subroutine pack_assumed_size

    subroutine sections()
        integer(c_int) :: matrix(5, 5), packed(6), i

        matrix = reshape([(i, i = 1, 25)], [5, 5])
        packed = 0
        call ok(packjit_pack(odd, matrix(:, 2:3), 1_z, packed(2:4), 12_z))
        call check(all(packed == [0, 6, 8, 10, 0, 0]), "contiguous sections")
        call ok(packjit_pack(odd, matrix(2, :), 1_z, packed(::2), 12_z))
        call check(all(packed == [2, 6, 12, 10, 22, 0]), "sections with gaps")
        call ok(packjit_unpack(odd, packed, 12_z, matrix(5:1:-1, 1), 1_z))
        call check(all(matrix(:, 1) == [12, 2, 6, 4, 2]), "unpacking into a section")
        call ok(packjit_pack(odd, matrix(:, 2:1), 0_z, packed(2:1), 0_z))
    end subroutine sections

    subroutine kept_addresses()
        integer(c_int), target :: values(5)
        type(packjit_iovec_entry) :: vectors(4)
        type(c_ptr) :: cursor
        integer(c_size_t) :: used, covered

        values = 0
        call ok(packjit_cursor_for_unpack(odd, c_loc(values), 1_z, cursor))
        call ok(packjit_cursor_unpack(cursor, 7_c_int, 4_z, used))
        call ok(packjit_cursor_unpack(cursor, [8, 9, 10], 12_z, used))
        call packjit_cursor_free(cursor)
        call check(used == 8 .and. all(values == [7, 0, 8, 0, 9]), "a cursor")

        call ok(packjit_iovec(odd, c_loc(values), 1_z, 0_z, 12_z, vectors, 4_z, used, covered))
        call check(used == 3 .and. covered == 12 .and. vectors(3)%iov_len == 4, "the lengths of an iovec")
        call check(c_associated(vectors(3)%iov_base, c_loc(values(5))), "the addresses of an iovec")
    end subroutine kept_addresses

    subroutine index_lists()
        real(c_double) :: values(4), packed(2)
        type(c_ptr) :: packer

        values = [10, 20, 30, 40]
        call ok(packjit_commit_threaded(PACKJIT_DOUBLE(), packjit_options(), 2_z, packer))
        call ok(packjit_pack_indexed(packer, values, 4_z, [3_c_int, 0_c_int], 4_z, 2_z, packed, 16_z))
        call check(all(nint(packed) == [40, 10]), "short indices")
        call ok(packjit_accumulate_indexed(packer, packed, 16_z, values, 4_z, [1_i8, 1_i8], 8_z, 2_z, &
                PACKJIT_REDUCE_SUM))
        call check(all(nint(values) == [10, 70, 30, 40]), "long indices")
        call packjit_packer_free(packer)
    end subroutine index_lists

    subroutine parts()
        integer(c_int), target :: values(5), packed(3)
        integer(c_size_t) :: part

        values = [1, 2, 3, 4, 5]
        do part = 0, 1
            call ok(packjit_pack_part(odd, c_loc(values), 1_z, c_loc(packed), 12_z, part, 2_z))
        end do
        call check(all(packed == [1, 3, 5]), "parts")
    end subroutine parts

    subroutine absolute_addresses()
        integer(c_int), target, volatile :: far
        integer(c_int) :: packed
        type(c_ptr) :: datatype, packer

        far = 42
        call ok(packjit_type_hindexed(1_i8, [1_i8], [transfer(c_loc(far), 0_c_intptr_t)], PACKJIT_INT(), datatype))
        call ok(packjit_commit(datatype, packer))
        call ok(packjit_pack(packer, count=1_z, packed=packed, packed_len=c_sizeof(packed)))
        call check(packed == 42, "no base")
        call packjit_packer_free(packer)
        call packjit_type_free(datatype)
    end subroutine absolute_addresses

    subroutine strings()
        character(:), allocatable :: text
        character(20) :: padded
        type(c_ptr) :: datatype

        write (padded, "(i0, '.', i0, '.', i0)") PACKJIT_MAJOR, PACKJIT_MINOR, PACKJIT_PATCH
        call check(packjit_version() // "." == trim(padded) // ".", "the version")
        call fails(packjit_type_parse("vector(", datatype), PACKJIT_ERROR_SYNTAX, "column 8")
        call ok(packjit_type_parse("dup(real)" // c_null_char, datatype))
        call ok(packjit_type_print(datatype, text))
        call check(text == "dup(real)", "printing")
        padded = "halo"
        call ok(packjit_type_set_name(datatype, padded))
        call ok(packjit_type_get_name(datatype, text))
        call check(text == "halo" .and. len(text) == 4, "a name without its padding")
        call fails(packjit_type_get_name(c_null_ptr, text), PACKJIT_ERROR_NULL, "type is null")
        call check(text == "halo", "a failure leaves the string")
        call packjit_type_free(datatype)
    end subroutine strings

    subroutine lists_and_structs()
        type(c_ptr) :: datatype, members(2), packer
        type(packjit_bounds) :: bounds
        integer(c_int64_t) :: integers(5)
        logical(c_bool) :: compiled
        character(:), allocatable :: description

        call ok(packjit_type_struct(2_i8, [1_i8, 2_i8], [0_i8, 8_i8], [PACKJIT_INTEGER(), PACKJIT_REAL8()], datatype))
        call ok(packjit_type_bounds(datatype, bounds))
        call check(bounds%size == 20 .and. bounds%extent == 24 .and. bounds%true_extent == 24, "bounds")
        call ok(packjit_type_contents(datatype, 5_z, 2_z, integers, members))
        call check(all(integers == [2, 1, 2, 0, 8]) .and. c_associated(members(2), PACKJIT_REAL8()), "contents")

        call ok(packjit_commit_with(datatype, packjit_options(mode=PACKJIT_MODE_INTERPRET), packer))
        call ok(packjit_packer_engine(packer, compiled, description))
        call check(.not. compiled .and. len(description) > 0, "options")
        call ok(packjit_packer_engine(odd, compiled))
        call check(logical(compiled), "no description")
        call ok(packjit_packer_prepare(odd, PACKJIT_ROUTINE_COPY))
        call packjit_packer_free(packer)
        call packjit_type_free(datatype)
    end subroutine lists_and_structs

    subroutine procedures()
        integer, target, volatile :: total, attribute
        type(c_ptr) :: key, datatype

        total = 0
        call ok(packjit_for_each_piece(odd, 1_z, 0_z, 12_z, add_piece, c_loc(total)))
        call check(total == 4 + 804, "a callback that stops")

        total = 0
        attribute = 17
        call ok(packjit_key_create(release=count_release, key=key, extra_state=c_loc(total)))
        call ok(packjit_type_dup(PACKJIT_LOGICAL(), datatype))
        call ok(packjit_type_set_attribute(datatype, key, c_loc(attribute)))
        call packjit_key_free(key)
        call packjit_type_free(datatype)
        call check(total == 17, "a callback that was kept")
    end subroutine procedures
end program module_test
