# Compiles the CUDA kernels and the Vulkan shaders, and lists what they become in `device_code`.
find_program(PTX_COMPILER NAMES clang clang-20 clang-19 clang-18 clang-17 clang-16 clang-15 clang-14 REQUIRED
             DOC "clang 14 or later, which compiles the CUDA kernels")
find_program(GLSL_COMPILER NAMES glslangValidator glslang REQUIRED)
set(gpu "${PROJECT_SOURCE_DIR}/src/gpu")

# PTX 6.3 for sm_50 loads on every driver since CUDA 10.0. The path keeps clang from finding a toolkit and
# raising that version.
set(ptx_flags -x cuda --cuda-device-only --cuda-gpu-arch=sm_50 -nocudainc -nocudalib --cuda-path=/nonexistent
              -Xclang -target-feature -Xclang +ptx63 -O2 ${warnings} "-I${PROJECT_SOURCE_DIR}/src")
list(REMOVE_ITEM ptx_flags -Wmissing-prototypes)
add_custom_command(
    OUTPUT "${generated}/kernels_ptx.c"
    COMMAND "${PTX_COMPILER}" ${ptx_flags} -S "${gpu}/cuda/kernels.cu" -o "${generated}/kernels.ptx"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${generated}/kernels.ptx" "-DOUTPUT=${generated}/kernels_ptx.c"
            -DNAME=kernels_ptx -P "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
    DEPENDS "${gpu}/cuda/kernels.cu" "${gpu}/cuda/kernels.h" "${gpu}/cuda/intrinsics.h" "${gpu}/pattern.h"
    VERBATIM)
set(device_code "${generated}/kernels_ptx.c")

foreach(shader chase check copy fill)
    add_custom_command(
        OUTPUT "${generated}/${shader}.spv.h"
        COMMAND "${GLSL_COMPILER}" --quiet --target-env vulkan1.1 --vn ${shader}_spv -o "${generated}/${shader}.spv.h"
                "${gpu}/vulkan/${shader}.comp"
        DEPENDS "${gpu}/vulkan/${shader}.comp" "${gpu}/vulkan/common.glsl"
        VERBATIM)
    list(APPEND device_code "${generated}/${shader}.spv.h")
endforeach()
