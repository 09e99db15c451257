# The stand-in drivers and preload libraries behind tests/sim/run. Also builds on its own.
cmake_minimum_required(VERSION 3.16)
project(busmeter_simulator LANGUAGES C)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SIM_JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(SIM_HWLOC REQUIRED IMPORTED_TARGET hwloc)

function(set_sim_options target)
  set_target_properties(${target} PROPERTIES C_STANDARD 17 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE . ../../../src)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  # Unsanitized, so that any program can load them; optimized, because they touch every byte of a run.
  target_compile_options(${target} PRIVATE -O3 -fno-sanitize=all -Wall -Wextra -Wconversion)
  target_link_libraries(${target} PRIVATE Threads::Threads)
endfunction()

function(add_sim_library target file_name)
  add_library(${target} MODULE ${ARGN})
  set_sim_options(${target})
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${file_name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:-soname,${file_name} LINKER:-z,nodelete)
endfunction()

add_library(sim_common OBJECT common/calls.c common/ledger.c common/machine.c)
set_sim_options(sim_common)
target_link_libraries(sim_common PUBLIC PkgConfig::SIM_JANSSON)

add_sim_library(sim_cuda libcuda.so.1
  cuda/cells.c cuda/pass_kernel.c
  cuda/context.c cuda/copy.c cuda/data.c cuda/deferred.c cuda/device.c cuda/driver.c cuda/faults.c
  cuda/host_kernels.c cuda/ladder_kernels.c cuda/launch.c cuda/linker.c cuda/links.c cuda/memory.c
  cuda/multicast.c cuda/scheduler.c cuda/stream.c cuda/sum_kernels.c cuda/tma_kernels.c cuda/visible.c
  nccl/calls.c nccl/communicator.c nccl/exchange.c)
add_sim_library(sim_nvml libnvidia-ml.so.1 nvml/devices.c nvml/health.c nvml/links.c nvml/sensors.c)
add_sim_library(sim_clock libsim-clock.so preload/clock.c preload/hostname.c)
add_sim_library(sim_numa libsim-numa.so preload/numa.c)

target_link_libraries(sim_cuda PRIVATE sim_common m)
target_link_libraries(sim_nvml PRIVATE sim_common)
target_link_libraries(sim_clock PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(sim_numa PRIVATE PkgConfig::SIM_HWLOC ${CMAKE_DL_LIBS})

add_custom_target(simulator DEPENDS sim_cuda sim_nvml sim_clock sim_numa)
