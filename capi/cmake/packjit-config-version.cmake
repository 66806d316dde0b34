# Tells find_package(packjit VERSION) whether this install will do. The version is read from the header.

file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../../../include/packjit.h" defines
     REGEX "^#define PACKJIT_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" numbers "${defines}")
string(REPLACE ";" "." PACKAGE_VERSION "${numbers}")

# As in Cargo, releases are compatible while their first number that is not 0 stays the same.
string(REGEX MATCH "^(0\\.)*[0-9]+" series "${PACKAGE_VERSION}")
if(PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE FALSE)
elseif(PACKAGE_FIND_VERSION_RANGE)
  if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION_MAX
     OR (PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX AND PACKAGE_FIND_VERSION_RANGE_MAX MATCHES INCLUDE))
    set(PACKAGE_VERSION_COMPATIBLE TRUE)
  endif()
elseif(PACKAGE_FIND_VERSION VERSION_GREATER_EQUAL series)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
