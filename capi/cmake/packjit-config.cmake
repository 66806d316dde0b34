# What find_package(packjit) reads. Paths are found from this file's own, so the prefix can be moved.
#
#   packjit::packjit   packjit::packjit_static   The C library, shared and static.
#   packjit::fortran   packjit::fortran_static   The same with the Fortran module, in a project that enables Fortran.

get_filename_component(_packjit_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(_packjit_shared "${CMAKE_SHARED_LIBRARY_PREFIX}packjit${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(_packjit_libdir "")
foreach(_packjit_folder "lib/${CMAKE_LIBRARY_ARCHITECTURE}" lib64 lib)
  if(EXISTS "${_packjit_prefix}/${_packjit_folder}/${_packjit_shared}")
    set(_packjit_libdir "${_packjit_prefix}/${_packjit_folder}")
  endif()
endforeach()
if(NOT _packjit_libdir)
  set(packjit_FOUND FALSE)
  set(packjit_NOT_FOUND_MESSAGE "${_packjit_shared} is in neither lib nor lib64 of ${_packjit_prefix}")
  return()
endif()

if(NOT TARGET packjit::packjit)
  add_library(packjit::packjit SHARED IMPORTED)
  set_property(TARGET packjit::packjit PROPERTY IMPORTED_LOCATION "${_packjit_libdir}/${_packjit_shared}")

  add_library(packjit::packjit_static STATIC IMPORTED)
  set_property(TARGET packjit::packjit_static PROPERTY IMPORTED_LOCATION "${_packjit_libdir}/libpackjit.a")
  target_link_libraries(packjit::packjit_static INTERFACE pthread m ${CMAKE_DL_LIBS})
  # A shared library that embeds packjit keeps it private, so that two of them can hold different versions.
  target_link_options(packjit::packjit_static INTERFACE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,libpackjit.a>")

  set_property(TARGET packjit::packjit packjit::packjit_static
               PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${_packjit_prefix}/include")
endif()

# A compiled module suits only the compiler that made it, so the user's project compiles the source.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET packjit::fortran)
  foreach(_packjit_suffix "" _static)
    set(_packjit_target packjit_fortran${_packjit_suffix})
    set(_packjit_modules "${CMAKE_CURRENT_BINARY_DIR}/${_packjit_target}")
    add_library(${_packjit_target} STATIC EXCLUDE_FROM_ALL "${_packjit_prefix}/include/packjit.f90")
    add_library(packjit::fortran${_packjit_suffix} ALIAS ${_packjit_target})
    set_target_properties(${_packjit_target} PROPERTIES Fortran_MODULE_DIRECTORY "${_packjit_modules}"
                                                        POSITION_INDEPENDENT_CODE ON)
    target_include_directories(${_packjit_target} INTERFACE "${_packjit_modules}")
    target_link_libraries(${_packjit_target} PUBLIC packjit::packjit${_packjit_suffix})
  endforeach()
endif()
