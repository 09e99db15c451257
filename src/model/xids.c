/* The facts follow NVIDIA's Xid catalog of October 2025. Codes that it lists as unused keep the meaning that
 * older drivers gave them, where that is known. */
#include "model/xids.h"

const char *const remedy_texts[REMEDY_COUNT] = {
    "Nothing need be done to the node.",
    "Restart the job, and look for the bug in it. Suspect the GPU only if many different jobs meet this.",
    "Jobs can go on. If it recurs, reset the GPU, and report it with the output of nvidia-bug-report.sh.",
    "Stop the GPU's jobs and reset it (nvidia-smi -r), or reboot. Return it if this recurs after two "
    "reboots.",
    "Reboot the node, with a power cycle if need be. If it recurs, have the part reseated, and then return "
    "it.",
    "Reset the GPU, and return it if nvidia-smi -q then shows a failed repair.",
    "Power the machine off, and check the card's power cables."};

#define CODES(...) ((const uint16_t[]){__VA_ARGS__, 0})
#define JOB(text)                                                                                            \
    { SEVERITY_NOTE, REMEDY_RESTART_JOB, text }
#define HARMLESS(text)                                                                                       \
    { SEVERITY_NOTE, REMEDY_NONE, text }
#define WATCH(text)                                                                                          \
    { SEVERITY_WARN, REMEDY_WATCH, text }
#define RESET(text)                                                                                          \
    { SEVERITY_FAIL, REMEDY_RESET, text }
#define REBOOT(text)                                                                                         \
    { SEVERITY_FAIL, REMEDY_REBOOT, text }

typedef struct {
    const uint16_t *codes; /* ends with 0 */
    EventMeaning meaning;
} CatalogRow;

/* clang-format off */
static const CatalogRow xids[] = {
    {CODES(8), JOB("A job's work made no progress, and was stopped.")},
    {CODES(11, 25, 32), JOB("A job sent the GPU commands that were damaged or not allowed.")},
    {CODES(13), JOB("A kernel raised an exception, most often by a bad address or instruction.")},
    {CODES(31), JOB("A job touched memory that is not mapped for it.")},
    {CODES(43), HARMLESS("A job's channel was stopped after its own error; the GPU is sound.")},
    {CODES(45), HARMLESS("The driver cleaned up after a job that was killed, or after another Xid.")},
    {CODES(69), JOB("A job used the graphics engine in a way that it does not allow.")},
    {CODES(39, 40, 41, 70, 71, 72, 75, 76, 77, 85, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135),
     JOB("A copy engine refused a job's command.")},
    {CODES(60, 68, 83, 84, 88, 89, 96, 97, 98), JOB("A video engine raised an exception.")},
    {CODES(47, 65, 73, 142), JOB("A video encoder raised an exception.")},
    {CODES(82, 99, 100, 101, 102, 103, 104, 105), JOB("A JPEG engine raised an exception.")},
    {CODES(86, 139), JOB("An optical-flow engine raised an exception.")},
    {CODES(137), JOB("A job's access over NVLink was refused by the peer, most often for a bad address.")},
    {CODES(141), HARMLESS("A job's work failed on CUDA's fast path.")},
    {CODES(152, 153), HARMLESS("The deep-learning accelerator met a bad address or timed out.")},
    {CODES(14, 106, 107), HARMLESS("A test message.")},
    {CODES(162), HARMLESS("Power smoothing works again.")},
    {CODES(171), HARMLESS("The double-bit error that Xid 48 reports was in DRAM.")},
    {CODES(172), HARMLESS("The double-bit error that Xid 48 reports was in SRAM.")},

    {CODES(37, 38, 44), WATCH("The firmware that switches between contexts met an error.")},
    {CODES(56), WATCH("The display engine raised an exception.")},
    {CODES(57, 58), WATCH("The memory interface failed to train, or was unstable.")},
    {CODES(59, 61), WATCH("The power-management controller met an error.")},
    {CODES(63), {SEVERITY_WARN, REMEDY_RESET, "A bad row of memory was marked, to be replaced at the next reset."}},
    {CODES(66, 67), WATCH("The driver made an access that the GPU's firmware does not allow.")},
    {CODES(78), WATCH("A vGPU would not start; the host's and the guest's drivers may not match.")},
    {CODES(80), WATCH("Commands reached the GPU damaged.")},
    {CODES(92), WATCH("The memory has corrected errors at a high rate.")},
    {CODES(93), WATCH("The card's flash memory has been written more often than it is made for.")},
    {CODES(94), {SEVERITY_WARN, REMEDY_WATCH, "An uncorrected memory error ended one job, and spared the others."}},
    {CODES(109), WATCH("A switch between contexts timed out; a job can cause that, and so can the GPU.")},
    {CODES(121), WATCH("The NVLink-C2C link to the CPU corrected an error.")},
    {CODES(157), WATCH("A faulty unit could not be replaced, since no spare is left.")},
    {CODES(159), WATCH("A request over the link to the CPU failed.")},
    {CODES(160), WATCH("A memory channel was marked, to be replaced at the next reset.")},
    {CODES(161), WATCH("A memory channel could not be replaced.")},
    {CODES(163), WATCH("Power smoothing has stopped working.")},
    {CODES(164, 165), WATCH("The circuit for power smoothing is near or at the end of its life.")},
    {CODES(166, 170), WATCH("An encrypted NVLink met an error.")},
    {CODES(167), WATCH("A PCIe request timed out.")},
    {CODES(168), WATCH("Errors in a protected region have left the GPU less memory.")},
    {CODES(169), WATCH("The security controller halted.")},

    {CODES(46), RESET("The GPU stopped doing work.")},
    {CODES(48), RESET("The memory had a double-bit error, which ECC cannot correct.")},
    {CODES(54), {SEVERITY_FAIL, REMEDY_CABLES, "The card's auxiliary power is missing."}},
    {CODES(62), RESET("A controller inside the GPU halted.")},
    {CODES(64), {SEVERITY_FAIL, REMEDY_RETURN, "A bad row of memory could not be replaced."}},
    {CODES(74), RESET("An NVLink had an error.")},
    {CODES(79), REBOOT("The GPU fell off the bus.")},
    {CODES(95), RESET("An uncorrected memory error reached every job on the GPU.")},
    {CODES(110), RESET("The GPU raised a security fault.")},
    {CODES(119), RESET("The GPU's firmware (GSP) did not answer in time.")},
    {CODES(120), RESET("The GPU's firmware (GSP) met an error.")},
    {CODES(136), RESET("An NVLink failed to train.")},
    {CODES(140), RESET("The driver could not contain an uncorrected memory error.")},
    {CODES(143), RESET("The GPU failed to initialise.")},
    {CODES(144, 145, 146, 147, 148, 149, 150), RESET("An NVLink 5 unit had an error; the line says whether it is fatal.")},
    {CODES(151), REBOOT("The keys for confidential computing could not be rotated.")},
    {CODES(154), RESET("The recovery action that the driver asks for has changed.")},
    {CODES(155), RESET("Software took an NVLink down.")},
    {CODES(156), RESET("A faulty unit was marked, to be replaced at the next reset.")},
    {CODES(158), RESET("The GPU timed out, and cannot recover by itself.")},
};

static const CatalogRow sxids[] = {
    {CODES(10003), REBOOT("An NVLink switch raised an interrupt that its driver does not handle.")},
    {CODES(12020), REBOOT("An NVLink switch lost the order of its packets.")},
    {CODES(22003), REBOOT("The controller of an NVLink switch's links halted.")},
    {CODES(22011), REBOOT("The controller of an NVLink switch's links met an external error.")},
    {CODES(23001, 23002, 23003, 23004, 23005, 23006, 23007, 23008, 23009, 23010, 23011, 23012, 23013, 23014,
           23015, 23016, 23017), REBOOT("The crossbar of an NVLink switch had an error.")},
};
/* clang-format on */

static const EventMeaning *find_code(KernelEventKind kind, uint32_t code) {
    const CatalogRow *const rows = kind == EVENT_XID ? xids : sxids;
    FOR_EACH(row, rows, kind == EVENT_XID ? COUNT_OF(xids) : kind == EVENT_SXID ? COUNT_OF(sxids) : 0) {
        for (const uint16_t *listed = row->codes; *listed != 0; listed++) {
            if (*listed == code) {
                return &row->meaning;
            }
        }
    }
    return NULL;
}

bool event_code_is_known(KernelEventKind kind, uint32_t code) {
    return find_code(kind, code) != NULL;
}

EventMeaning event_meaning(const KernelEvent *event) {
    static const EventMeaning of_switch[] = {
        [GRADE_CORRECTED] = HARMLESS("An NVLink switch corrected an error."),
        [GRADE_NONFATAL] = HARMLESS("An NVLink switch had an error that is not fatal."),
        [GRADE_FATAL] = REBOOT("An NVLink switch had a fatal error."),
        [GRADE_UNSTATED] =
            WATCH("An NVLink switch had an error; the line's next word says whether it is fatal.")};
    static const EventMeaning of_bus[] = {
        [GRADE_CORRECTED] = HARMLESS("A PCIe link corrected an error."),
        [GRADE_NONFATAL] = {SEVERITY_WARN, REMEDY_WATCH, "A PCIe request failed."},
        [GRADE_FATAL] = REBOOT("A PCIe link had a fatal error."),
        [GRADE_UNSTATED] = WATCH("A PCIe link had an error.")};
    const EventMeaning *const listed = find_code(event->kind, event->code);
    if (event->kind != EVENT_XID) {
        return listed != NULL ? *listed : (event->kind == EVENT_SXID ? of_switch : of_bus)[event->grade];
    }
    if (listed == NULL) {
        return event->code > 0 && event->code <= XID_LAST
                   ? (EventMeaning)WATCH("Today's drivers do not use this code.")
                   : (EventMeaning)WATCH("busmeter does not know this code.");
    }
    return event->grade < GRADE_FATAL ? (EventMeaning)HARMLESS(listed->text) : *listed;
}
