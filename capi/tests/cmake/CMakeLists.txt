# A user's project, which builds the examples with each target that find_package(packjit) gives.
cmake_minimum_required(VERSION 3.19)
project(uses_packjit C Fortran)
enable_testing()

foreach(unsuitable 0.0.1 99 0.0.1...<${INSTALLED_VERSION})
  find_package(packjit ${unsuitable} QUIET)
  if(packjit_FOUND)
    message(FATAL_ERROR "packjit ${packjit_VERSION} was taken for version ${unsuitable}")
  endif()
endforeach()
find_package(packjit ${INSTALLED_VERSION} EXACT REQUIRED)
find_package(packjit ${INSTALLED_VERSION} REQUIRED)
find_package(packjit 0.0.1...99 REQUIRED)
find_package(packjit REQUIRED)

foreach(suffix "" _static)
  add_executable(halo${suffix} ../../examples/halo.c)
  target_link_libraries(halo${suffix} PRIVATE packjit::packjit${suffix})
  add_test(NAME halo${suffix} COMMAND halo${suffix})

  add_executable(row${suffix} ../../examples/row.f90)
  target_link_libraries(row${suffix} PRIVATE packjit::fortran${suffix})
  add_test(NAME row${suffix} COMMAND row${suffix})
endforeach()

add_library(embedding SHARED ../../examples/halo.c)
target_link_libraries(embedding PRIVATE packjit::packjit_static)
