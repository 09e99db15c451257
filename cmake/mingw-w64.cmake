# The toolchain for building busmeter.exe on Linux. scripts/dependencies fills `dependencies` in the build directory.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

set(BUSMETER_DEPENDENCIES "${CMAKE_BINARY_DIR}/dependencies" CACHE PATH "The prefix of hwloc and Jansson for Windows")
# CMake reads this file again for each trial compilation, in another directory but the same environment.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES BUSMETER_DEPENDENCIES)
set(ENV{PKG_CONFIG_LIBDIR} "${BUSMETER_DEPENDENCIES}/lib/pkgconfig")
set(ENV{PKG_CONFIG_PATH} "")
set(CMAKE_FIND_ROOT_PATH "${BUSMETER_DEPENDENCIES}" /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
