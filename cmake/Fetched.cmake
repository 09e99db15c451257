# Lets the build find what scripts/fetch has put in `fetched`, and keeps the list of what the build goes without.
set(fetched "${PROJECT_BINARY_DIR}/fetched")
if(SKBUILD AND CMAKE_SYSTEM_NAME STREQUAL Linux)
    # pip starts CMake itself, where make would have run this first.
    cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
    execute_process(COMMAND "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}" "PATH=$ENV{PATH}:${cmake_folder}"
                            "${PROJECT_SOURCE_DIR}/scripts/fetch" "${fetched}" COMMAND_ERROR_IS_FATAL ANY)
endif()
if(EXISTS "${fetched}" AND NOT CMAKE_CROSSCOMPILING)
    # The first has wrappers, without which the others' programs would not find their libraries.
    list(PREPEND CMAKE_PREFIX_PATH "${fetched}" "${fetched}/usr" "${fetched}/conda")
    # Debian keeps a part of hwloc's headers here, where only /usr would be searched unasked.
    include_directories(SYSTEM "${fetched}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}")
endif()

# make shows this file when the build ends, where it is seen.
set(left_out_file "${PROJECT_BINARY_DIR}/left-out.txt")
file(WRITE "${left_out_file}" "")
function(leave_out what why)
    message(STATUS "Left out: ${what}, for want of ${why}.")
    file(APPEND "${left_out_file}" "Left out: ${what}, for want of ${why}.\n")
endfunction()
