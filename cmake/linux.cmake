# The toolchain for a Linux program that runs on other machines than this. CC, in the environment, names the compiler,
# which decides the processor and the oldest glibc. scripts/dependencies fills `dependencies` in the build directory.
set(CMAKE_SYSTEM_NAME Linux)
include("${CMAKE_CURRENT_LIST_DIR}/Cross.cmake")
# Bound at the start, so that no first call is timed with the loader in it.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--as-needed,-z,relro,-z,now,--build-id")
