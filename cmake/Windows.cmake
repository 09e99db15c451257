# What every target needs on Windows, whether cross-compiled or built under MSYS2.
enable_language(RC)

# mingw-w64's own d3d12.h is too old to know the copy queue's timestamps.
find_path(DIRECTX_INCLUDE_DIR directx/d3d12.h REQUIRED)
include_directories(SYSTEM "${DIRECTX_INCLUDE_DIR}" "${DIRECTX_INCLUDE_DIR}/directx")
# Those headers ask for Microsoft's numbering of rpcndr.h unless told mingw-w64's.
add_compile_definitions(__REQUIRED_RPCNDR_H_VERSION__=475)

add_compile_definitions(_WIN32_WINNT=0x0A00 __USE_MINGW_ANSI_STDIO=1 _FILE_OFFSET_BITS=64)
# GCC spills AVX registers with aligned moves, to a stack that Windows aligns to only 16 bytes (GCC bug 54412).
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set_source_files_properties(src/backend/simd.c PROPERTIES COMPILE_OPTIONS -Wa,-muse-unaligned-vector-move)
endif()
# No DLL of the compiler's, and for every thread as much stack as on Linux.
add_link_options(-static LINKER:--stack,8388608)
