# A helper for tests/platform/aarch64/test_aarch64.py.
add_library(through_qemu MODULE through_qemu.c)
target_compile_definitions(through_qemu PRIVATE _GNU_SOURCE)
target_compile_options(through_qemu PRIVATE ${warnings})
target_link_libraries(through_qemu PRIVATE ${CMAKE_DL_LIBS})
