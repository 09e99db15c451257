# busmeter-mpi: on request, and for the tests wherever there is an MPI.
if(BUSMETER_MPI)
    find_package(MPI REQUIRED COMPONENTS C)
elseif(BUSMETER_TESTS AND NOT CMAKE_CROSSCOMPILING)
    find_package(MPI QUIET COMPONENTS C)
endif()

if(MPI_C_FOUND)
    add_executable(busmeter-mpi src/bench/latency/mpi/fabric.c src/cli/mpi/main.c)
    target_link_libraries(busmeter-mpi PRIVATE core MPI::MPI_C)
    if(BUSMETER_MPI)
        # A cluster's MPI lies outside the loader's usual directories.
        set_target_properties(busmeter-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS busmeter-mpi)
    endif()
endif()
