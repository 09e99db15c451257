# What the toolchain files share: libraries come from the prefix that scripts/dependencies fills, never from this
# machine's own.
set(BUSMETER_DEPENDENCIES "${CMAKE_BINARY_DIR}/dependencies" CACHE PATH "The prefix of the target's libraries")
# CMake reads this file again for each trial compilation, in another directory but the same environment.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES BUSMETER_DEPENDENCIES)
set(ENV{PKG_CONFIG_LIBDIR} "${BUSMETER_DEPENDENCIES}/lib/pkgconfig")
set(ENV{PKG_CONFIG_PATH} "")
set(CMAKE_FIND_ROOT_PATH "${BUSMETER_DEPENDENCIES}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
