file(GLOB target_sources CONFIGURE_DEPENDS fuzz_*.c)

add_library(fuzz_support STATIC fuzz.c reports.c)
target_link_libraries(fuzz_support PUBLIC core)
target_include_directories(fuzz_support SYSTEM PUBLIC "${generated}")

# An ordinary build compiles the targets too, which gives them its warnings and the lint.
if(NOT BUSMETER_FUZZ)
    target_sources(fuzz_support PRIVATE ${target_sources})
    return()
endif()

# Only the code that input reaches pays for coverage and the sanitizers.
# clang's check of pointers objects to NULL + 0, which is how the end of an empty list is written.
set(sanitizers -fsanitize=address,undefined -fno-sanitize=pointer-overflow -fno-sanitize-recover=all)
list(FILTER sources INCLUDE REGEX "/src/(util|model|health|import|render|compare|compat|cli|cluster|bench/collective|bench/common|bench/latency/net)/")
set_property(SOURCE ${sources} TARGET_DIRECTORY core
    APPEND PROPERTY COMPILE_OPTIONS ${sanitizers} -fsanitize=fuzzer-no-link)
target_compile_options(fuzz_support PUBLIC ${sanitizers})
target_link_options(core PUBLIC ${sanitizers})
target_link_options(fuzz_support PUBLIC -fsanitize=fuzzer)

add_custom_target(fuzzers)

# A short run is a fixed number of tries from a fixed seed. A long one keeps what it learns in NAME-corpus.
function(add_fuzzer name runs longest)
    add_executable(fuzz_${name} fuzz_${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
    add_dependencies(fuzzers fuzz_${name})
    file(GLOB_RECURSE seeds CONFIGURE_DEPENDS seeds/${name}/* ${ARGN})
    list(JOIN seeds "," seeds)
    set(flags -seed_inputs=${seeds} -max_len=${longest} -timeout=60 -artifact_prefix=${name}-)
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict")
        list(APPEND flags "-dict=${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict")
    endif()
    if(FUZZ_SECONDS)
        file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}-corpus")
        list(APPEND flags -max_total_time=${FUZZ_SECONDS} ${name}-corpus)
    else()
        list(APPEND flags -seed=1 -runs=${runs})
    endif()
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${flags})
endfunction()

add_fuzzer(values 8000 300)
add_fuzzer(options 6000 200)
add_fuzzer(drop_ins 10000 300)
add_fuzzer(packets 30000 1500)
add_fuzzer(host_lists 3000 60)
add_fuzzer(wire 50000 9000)
add_fuzzer(pastes 1500 4000)
add_fuzzer(readers 20000 4000 seeds/pastes/*)
add_fuzzer(saved 400 32000 ../support/fixtures/*.json)
add_fuzzer(kernel_log 20000 1500)
