#include "model/finding_kinds.h"

#include <string.h>

const char *const severity_names[SEVERITY_COUNT] = {"note", "warn", "fail"};

#define EFFECT(level, exit, only_check)                                                                      \
    .severity = (level), .exit_code = (exit), .only_fails_check = (only_check)
#define FAILS(exit) EFFECT(SEVERITY_FAIL, exit, false)
#define FAULT EFFECT(SEVERITY_FAIL, EXIT_FAULT, true)
#define INCONCLUSIVE EFFECT(SEVERITY_WARN, EXIT_INCONCLUSIVE, false)
#define NO_VERDICT(level) EFFECT(level, EXIT_INCONCLUSIVE, true)
#define WARNS EFFECT(SEVERITY_WARN, EXIT_OK, false)
#define NOTES EFFECT(SEVERITY_NOTE, EXIT_OK, false)
#define KERNEL_LOG "Look for driver errors (Xid) in the kernel log, or in the Event Viewer on Windows."
#define RESEAT "Reseat the card, its riser and its cables, and check the slot's settings in the firmware."

const FindingKind finding_kinds[FINDING_COUNT] = {
#define ROW(code, ...) [code] = {__VA_ARGS__},
#include "model/finding_rows.h"
#undef ROW
};

FindingCode finding_code_named(const char *name) {
    FindingCode code = 0;
    while (code < FINDING_COUNT && strcmp(name, finding_kinds[code].name) != 0) {
        code++;
    }
    return code;
}

Label finding_effect(const FindingKind *kind) {
    return kind->exit_code == EXIT_OK ? label("%s", severity_names[kind->severity])
                                      : label("%s, exit %d%s", severity_names[kind->severity],
                                              kind->exit_code, kind->only_fails_check ? " from check" : "");
}
