# Writes OUTPUT with the version and the commit, and leaves it alone when neither has changed.
execute_process(COMMAND git describe --always --dirty --exclude=* WORKING_DIRECTORY "${SOURCE}"
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit OR NOT EXISTS "${SOURCE}/.git")
    set(commit "unknown commit")
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "#define BUSMETER_VERSION \"${VERSION}\"\n#define BUSMETER_COMMIT \"${commit}\"\n")
