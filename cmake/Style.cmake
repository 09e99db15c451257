# Embeds the style sheets of the HTML page and the SVG file, as the C files in `styles`.
foreach(sheet html/style html/drawings svg/sheet)
    string(REPLACE "/" "_" name "${sheet}")
    add_custom_command(
        OUTPUT "${generated}/${name}.c"
        COMMAND "${CMAKE_COMMAND}" "-DINPUT=${PROJECT_SOURCE_DIR}/src/render/${sheet}.css" "-DOUTPUT=${generated}/${name}.c"
                -DNAME=${name} -P "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
        DEPENDS "${PROJECT_SOURCE_DIR}/src/render/${sheet}.css"
        VERBATIM)
    list(APPEND styles "${generated}/${name}.c")
endforeach()
