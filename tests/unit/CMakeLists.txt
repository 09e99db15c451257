pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS unit_sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE core PkgConfig::cmocka)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

target_sources(test_no_snappy PRIVATE ../../src/bench/latency/snappy_absent.c)

# The software device, whatever GPUs the machine has.
set(lavapipe "/usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json")
if(NOT EXISTS "${lavapipe}")
    set(lavapipe "/usr/share/vulkan/icd.d/lvp_icd.json")
endif()
set_property(TEST test_vulkan_check PROPERTY ENVIRONMENT
    "VK_ICD_FILENAMES=${lavapipe}" NODEVICE_SELECT=1
    "LD_PRELOAD=$<TARGET_FILE:keep_loaded>" ASAN_OPTIONS=verify_asan_link_order=0)

# Libraries that the end-to-end tests preload.
set(shims keep_loaded faulty_core fake_system odd_disk name_service)
if(TARGET busmeter-mpi)
    list(APPEND shims faulty_mpi)
endif()
foreach(name IN LISTS shims)
    add_library(${name} MODULE shim/${name}.c)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY shim)
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    target_compile_options(${name} PRIVATE ${warnings})
    target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS} $<$<STREQUAL:${name},faulty_mpi>:MPI::MPI_C>)
endforeach()

# Stands in front of the Vulkan loader for tests/test_vulkan.py.
find_library(VULKAN_LOADER NAMES libvulkan.so.1 REQUIRED)
add_library(faulty_vulkan MODULE shim/faulty_vulkan.c shim/vulkan_group.c)
set_target_properties(faulty_vulkan PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME libvulkan.so.1 LIBRARY_OUTPUT_DIRECTORY shim)
target_include_directories(faulty_vulkan SYSTEM PRIVATE "${VULKAN_INCLUDE_DIR}")
target_compile_definitions(faulty_vulkan PRIVATE "REAL_LOADER=\"${VULKAN_LOADER}\"")
target_compile_options(faulty_vulkan PRIVATE ${warnings})
target_link_libraries(faulty_vulkan PRIVATE ${CMAKE_DL_LIBS})
