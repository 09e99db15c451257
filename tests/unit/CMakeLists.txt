pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

add_custom_target(unit-tests)
add_dependencies(unit-tests keep_loaded)

file(GLOB unit_sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS unit_sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE core PkgConfig::cmocka)
    add_dependencies(unit-tests ${name})
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# Its own test builds it into a copy of the program. Here it gets the warnings and the lint.
add_library(extension OBJECT ../project/extension/tally.c)
target_link_libraries(extension PRIVATE core)
target_compile_definitions(extension PRIVATE FINDING_TALLY_LOW=FINDING_DIP) # the copy has its own

target_sources(test_no_snappy PRIVATE ../../src/bench/latency/snappy_absent.c)

# The software device, whatever GPUs the machine has.
set(lavapipe "/usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json")
if(NOT EXISTS "${lavapipe}")
    set(lavapipe "/usr/share/vulkan/icd.d/lvp_icd.json")
endif()
set_property(TEST test_vulkan_check test_passes PROPERTY ENVIRONMENT
    "VK_ICD_FILENAMES=${lavapipe}" NODEVICE_SELECT=1
    "LD_PRELOAD=$<TARGET_FILE:keep_loaded>" ASAN_OPTIONS=verify_asan_link_order=0)
