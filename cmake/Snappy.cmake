# Finds libsnappy, which only the snappy-1k row needs. Sets `snappy_libraries`, or leaves it empty.
set(BUSMETER_CXX_RUNTIME "-l:libstdc++.a;-static-libgcc" CACHE STRING "What a static libsnappy has to be linked with")

find_path(SNAPPY_INCLUDE_DIR snappy-c.h)
if(linked_in)
    find_library(SNAPPY_ARCHIVE libsnappy.a)
    set(found "${SNAPPY_ARCHIVE}")
    # Snappy calls a handful of the C++ library's functions, and the rest is dropped.
    set(runtime ${BUSMETER_CXX_RUNTIME} -Wl,--gc-sections)
else()
    find_library(SNAPPY_LIBRARY snappy)
    set(found "${SNAPPY_LIBRARY}")
    set(runtime "")
endif()

if(SNAPPY_INCLUDE_DIR AND found)
    set(snappy_libraries "${found}" ${runtime})
    include_directories(SYSTEM "${SNAPPY_INCLUDE_DIR}")
else()
    set(snappy_libraries "")
    leave_out("the latency row snappy-1k" "Snappy (libsnappy-dev)")
endif()
