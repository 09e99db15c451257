cmake_minimum_required(VERSION 3.21)
project(busmeter VERSION 0.1.0 LANGUAGES C)

option(BUSMETER_TESTS "Build the unit tests and the simulator" OFF)
option(BUSMETER_STRICT "Treat warnings as errors" OFF)
option(BUSMETER_SANITIZE "Build with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson>=2.10)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS "$ENV{VULKAN_SDK}/include" REQUIRED)
find_path(VOLK_DIR volk.c HINTS "$ENV{VULKAN_SDK}/include" PATH_SUFFIXES volk Volk REQUIRED)

set(warnings -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
if(BUSMETER_STRICT)
    list(APPEND warnings -Werror)
endif()
set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
include(cmake/DeviceCode.cmake)

add_custom_target(version
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}"
            "-DOUTPUT=${generated}/version.h" -P "${PROJECT_SOURCE_DIR}/cmake/version.cmake"
    BYPRODUCTS "${generated}/version.h"
    VERBATIM)

add_library(volk STATIC "${VOLK_DIR}/volk.c")
target_include_directories(volk SYSTEM PUBLIC "${VOLK_DIR}" "${VULKAN_INCLUDE_DIR}")

# Everything but main, so that the unit tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(core STATIC ${sources} ${device_code})
add_dependencies(core version)
target_include_directories(core PUBLIC src)
target_include_directories(core SYSTEM PRIVATE "${generated}")
target_compile_definitions(core PUBLIC _GNU_SOURCE)
target_compile_options(core PUBLIC ${warnings})
target_link_libraries(core PUBLIC volk PkgConfig::hwloc PkgConfig::jansson Threads::Threads m ${CMAKE_DL_LIBS})
if(BUSMETER_SANITIZE)
    target_compile_options(core PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(core PUBLIC -fsanitize=address,undefined)
endif()

add_executable(busmeter src/cli/main.c)
target_link_libraries(busmeter PRIVATE core)
install(TARGETS busmeter)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(BUSMETER_TESTS)
    enable_testing()
    add_subdirectory(tests/sim)
    add_subdirectory(tests/unit)
endif()
