! This must not compile. The compiler would pass a temporary copy of the component, and the cursor would outlive it.
program kept_copy
    use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr, c_size_t
    use packjit, only: packjit_cursor_for_unpack
    implicit none (type, external)

    type :: particle
        integer :: x, y
    end type particle
    type(particle) :: particles(4)
    type(c_ptr) :: cursor

    print *, packjit_cursor_for_unpack(c_null_ptr, particles%x, 1_c_size_t, cursor)
end program kept_copy
