# The toolchain for building busmeter.exe on Linux. scripts/dependencies fills `dependencies` in the build directory.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

include("${CMAKE_CURRENT_LIST_DIR}/Cross.cmake")
list(APPEND CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32)
