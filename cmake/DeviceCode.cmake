# Compiles the CUDA kernels and the Vulkan shaders, and lists what they become in `device_code`.
find_program(PTX_COMPILER NAMES clang clang-20 clang-19 clang-18 clang-17 clang-16 clang-15 clang-14 NAMES_PER_DIR
             REQUIRED DOC "clang 14 or later, which compiles the CUDA kernels")
set(backend "${PROJECT_SOURCE_DIR}/src/backend")

# PTX 6.3 for sm_50 loads on every driver since CUDA 10.0. The path keeps clang from finding a toolkit and
# raising that version. A file whose name ends in _sm60, say, is for that architecture instead.
set(ptx_flags -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=/nonexistent
              -O2 ${warnings} "-I${PROJECT_SOURCE_DIR}/src")
list(REMOVE_ITEM ptx_flags -Wmissing-prototypes)
# Tensor cores need later versions, which only drivers for those GPUs are asked to load.
set(ptx_version_70 64)
set(ptx_version_75 65)
set(ptx_version_80 70)
set(ptx_version_90 80)
# The last that clang 14 knows. A file for a later one uses its instructions by inline assembly alone, so it is
# compiled for this one and then given its own header.
set(last_known_architecture 80)
set(device_code)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/*.cu")
foreach(source IN LISTS kernel_sources)
    get_filename_component(name "${source}" NAME_WE)
    set(architecture 50)
    if(name MATCHES "_sm([0-9]+)$")
        set(architecture ${CMAKE_MATCH_1})
    endif()
    set(version 63)
    if(DEFINED ptx_version_${architecture})
        set(version ${ptx_version_${architecture}})
    endif()
    set(ptx "${generated}/${name}.ptx")
    set(retarget)
    if(architecture GREATER last_known_architecture)
        set(retarget COMMAND "${CMAKE_COMMAND}" "-DFILE=${ptx}" -DARCHITECTURE=${architecture} -DVERSION=${version}
                     -P "${CMAKE_CURRENT_LIST_DIR}/retarget.cmake")
        set(architecture ${last_known_architecture})
        set(version ${ptx_version_${architecture}})
    endif()
    add_custom_command(
        OUTPUT "${generated}/${name}_ptx.c"
        COMMAND "${PTX_COMPILER}" ${ptx_flags} -Xclang -target-feature -Xclang +ptx${version}
                --cuda-gpu-arch=sm_${architecture} -S "${source}" -o "${ptx}"
                -MD -MF "${ptx}.d" -MT "${generated}/${name}_ptx.c"
        ${retarget}
        COMMAND "${CMAKE_COMMAND}" "-DINPUT=${ptx}" "-DOUTPUT=${generated}/${name}_ptx.c" -DNAME=${name}_ptx
                -P "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
        DEPENDS "${source}"
        DEPFILE "${ptx}.d"
        VERBATIM)
    list(APPEND device_code "${generated}/${name}_ptx.c")
endforeach()

if(with_vulkan)
    set(shaders chase check copy fill pass sum sum_f64)
endif()
foreach(shader IN LISTS shaders)
    add_custom_command(
        OUTPUT "${generated}/${shader}.spv.h"
        COMMAND "${GLSL_COMPILER}" --quiet --target-env vulkan1.1 --vn ${shader}_spv -o "${generated}/${shader}.spv.h"
                "${backend}/vulkan/${shader}.comp"
        DEPENDS "${backend}/vulkan/${shader}.comp" "${backend}/vulkan/common.glsl" "${backend}/vulkan/sum.glsl"
        VERBATIM)
    list(APPEND device_code "${generated}/${shader}.spv.h")
endforeach()
