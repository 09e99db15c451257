# Embeds the HTML report's style sheet, as the C file `html_style`.
set(html_style "${generated}/html_style.c")
add_custom_command(
    OUTPUT "${html_style}"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${PROJECT_SOURCE_DIR}/src/render/html/style.css" "-DOUTPUT=${html_style}"
            -DNAME=html_style -P "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
    DEPENDS "${PROJECT_SOURCE_DIR}/src/render/html/style.css"
    VERBATIM)
