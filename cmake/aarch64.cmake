# The toolchain for building for Linux on aarch64. CC, in the environment, names another compiler than Debian's.
# scripts/dependencies fills `dependencies` in the build directory.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
if(NOT CMAKE_C_COMPILER AND NOT DEFINED ENV{CC})
    set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/Cross.cmake")
