# Helpers for tests/platform/windows/test_windows.py.
add_library(unruly_driver MODULE unruly_driver.c)
set_target_properties(unruly_driver PROPERTIES PREFIX "")
target_compile_options(unruly_driver PRIVATE ${warnings})

add_executable(many_lookups many_lookups.c)
target_link_libraries(many_lookups PRIVATE core)
