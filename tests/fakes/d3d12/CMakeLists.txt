# The stand-in d3d12.dll and dxgi.dll, and a program that breaks their rules.
add_library(standin_common OBJECT description.c log.c object.c)
target_link_libraries(standin_common PUBLIC PkgConfig::jansson)
target_compile_options(standin_common PUBLIC ${warnings})

add_library(standin_dxgi MODULE dxgi.c)
add_library(standin_d3d12 MODULE device.c engine.c hazards.c list.c memory.c queue.c sharing.c)
foreach(name dxgi d3d12)
    target_link_libraries(standin_${name} PRIVATE standin_common)
    target_link_options(standin_${name} PRIVATE LINKER:--export-all-symbols)
    set_target_properties(standin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
endforeach()

add_executable(d3d12_misuse misuse.c)
target_compile_options(d3d12_misuse PRIVATE ${warnings})
