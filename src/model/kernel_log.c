#include "model/kernel_log.h"

#include "model/field_json.h"
#include "model/xids.h"

#include <stdlib.h>
#include <string.h>

/* Enough for the part of a line that says what happened. */
#define QUOTED_BYTES 160
/* The largest SXid has five digits. */
#define CODE_DIGITS_MAX 6
/* The bits of Xid 74's first and fifth words that NVIDIA calls harmless. */
#define HARMLESS_IN_WORD_ONE 0x40800001U
#define HARMLESS_IN_WORD_FIVE 0x24900000U

const char *const event_kind_names[EVENT_KIND_COUNT] = {"xid", "sxid", "aer"};
const char *const event_grade_names[GRADE_UNSTATED] = {"corrected", "nonfatal", "fatal"};

#define RECORD KernelEvent
FIELD_TABLE(kernel_event_fields, "kernel_event",
    {FIELD(kind), CHOICES(event_kind_names), .flags = FIELD_OPTIONAL},
    {FIELD(code)},
    {FIELD_AS("pci", pci.text)},
    {FIELD(grade), CHOICES(event_grade_names), .flags = FIELD_OPTIONAL},
    {FIELD(count)},
    {FIELD(age_seconds), .flags = FIELD_UNBOUNDED},
    {FIELD(stale), .flags = FIELD_IF_TRUE},
    {FIELD(during_run), .flags = FIELD_IF_TRUE},
    {FIELD(text)},
    SOURCE_FIELD);
#undef RECORD

#define RECORD KernelLog
FIELD_TABLE(kernel_log_fields, "kernel_log",
    {FIELD(reason)},
    {FIELD(partial), .flags = FIELD_IF_TRUE},
    {LIST(events, event_count), .table = &kernel_event_fields, .most = KERNEL_EVENTS_MAX,
     .state_offset = offsetof(KernelLog, state)});

/* Reads "PCI:0000:18:00 GPU-I:05): 79", and returns what follows the number; or NULL. */
static const char *read_address_and_code(const char *text, KernelEvent *event) {
    const char *const after_prefix = text_after(text, "PCI:");
    text = pci_address_parse(after_prefix != NULL ? after_prefix : text, &event->pci);
    text = text != NULL ? text_after(text + strcspn(text, ")"), "): ") : NULL;
    const size_t digits = text != NULL ? strspn(text, "0123456789") : 0;
    if (digits == 0 || digits > CODE_DIGITS_MAX) {
        return NULL;
    }
    event->code = (uint32_t)strtoul(text, NULL, 10);
    return text + digits;
}

/* The line ends in seven words, such as "(0x0, 0x0, 0x10000, 0x0, 0x0, 0x0, 0x0)". */
static bool is_harmless_link_error(const char *detail) {
    const char *word = text_after_key(detail, "(0x");
    uint64_t harmless = 0;
    size_t count = 0;
    for (char *end = NULL; word != NULL; word = text_after(end, ", 0x"), count++) {
        const uint64_t bits = strtoull(word, &end, 16);
        const uint64_t allowed = count == 0 ? HARMLESS_IN_WORD_ONE : count == 4 ? HARMLESS_IN_WORD_FIVE : 0;
        if ((bits & ~allowed) != 0) {
            return false;
        }
        harmless |= bits;
    }
    return count >= 7 && harmless != 0;
}

static EventGrade grade_of_xid(uint32_t code, const char *detail) {
    if (code == XID_RECOVERY_ACTION) {
        const char *const target = text_after_key(detail, " to 0x");
        return target == NULL                   ? GRADE_UNSTATED
               : strtoul(target, NULL, 16) == 0 ? GRADE_CORRECTED
                                                : GRADE_FATAL;
    }
    if (code == XID_NVLINK) {
        return is_harmless_link_error(detail) ? GRADE_NONFATAL : GRADE_UNSTATED;
    }
    if (code < XID_FIRST_NVLINK5 || code > XID_LAST_NVLINK5) {
        return GRADE_UNSTATED;
    }
    return strstr(detail, " Fatal ") != NULL      ? GRADE_FATAL
           : strstr(detail, " Nonfatal ") != NULL ? GRADE_NONFATAL
                                                  : GRADE_UNSTATED;
}

static bool read_driver_line(const char *text, KernelEvent *event) {
    event->kind = EVENT_XID;
    const char *rest = text_after(text, "Xid (");
    if (rest != NULL) {
        rest = read_address_and_code(rest, event);
        event->grade = rest != NULL ? grade_of_xid(event->code, rest) : GRADE_UNSTATED;
        return rest != NULL;
    }
    static const char *const openings[] = {"GPU at ", "GPU ", "The NVIDIA GPU "};
    FOR_EACH(opening, openings, COUNT_OF(openings)) {
        rest = rest != NULL ? rest : text_after(text, *opening);
    }
    rest = rest != NULL ? pci_address_parse(rest, &event->pci) : NULL;
    event->code = XID_OFF_THE_BUS;
    event->from_probe = text_after(text, "The NVIDIA GPU ") != NULL;
    return rest != NULL && strstr(rest, "fallen off the bus") != NULL;
}

/* Each error is followed by lines of detail, which name no grade. */
static bool read_switch_line(const char *text, KernelEvent *event) {
    event->kind = EVENT_SXID;
    const char *rest = text_after(text + strspn(text, "0123456789"), ": SXid (");
    rest = rest != NULL ? read_address_and_code(rest, event) : NULL;
    event->grade = rest == NULL                              ? GRADE_UNSTATED
                   : text_after(rest, ", Fatal") != NULL     ? GRADE_FATAL
                   : text_after(rest, ", Non-fatal") != NULL ? GRADE_NONFATAL
                                                             : GRADE_UNSTATED;
    return rest != NULL && text_after(rest, ", Severity") == NULL && text_after(rest, ", Data") == NULL;
}

/* Such as "pcieport 0000:00:01.4: AER: PCIe Bus Error: severity=Uncorrected (Fatal), ...". */
static bool read_bus_error(const char *text, KernelEvent *event) {
    event->kind = EVENT_AER;
    const char *rest = text_after(text + strcspn(text, " "), " ");
    rest = rest != NULL ? pci_address_parse(rest, &event->pci) : NULL;
    rest = rest != NULL ? text_after(rest, text_after(rest, ": AER: ") != NULL ? ": AER: " : ": ") : NULL;
    rest = rest != NULL ? text_after(rest, "PCIe Bus Error: severity=") : NULL;
    if (rest == NULL) {
        return false;
    }
    event->grade = text_after(rest, "Correct") != NULL ? GRADE_CORRECTED
                   : strstr(rest, "(Fatal)") != NULL   ? GRADE_FATAL
                                                       : GRADE_NONFATAL;
    return true;
}

/* Only the latest change of the recovery action counts, whatever the earlier ones were. */
static bool is_same_event(const KernelEvent *a, const KernelEvent *b) {
    return a->kind == b->kind && a->code == b->code && strcmp(a->pci.text, b->pci.text) == 0 &&
           (a->grade == b->grade || (a->kind == EVENT_XID && a->code == XID_RECOVERY_ACTION));
}

static KernelEvent *find_event(const KernelLog *log, const KernelEvent *wanted) {
    FOR_EACH(event, log->events, log->event_count) {
        if (is_same_event(event, wanted)) {
            return event;
        }
    }
    return NULL;
}

static uint32_t rank_of(const KernelEvent *event) {
    return event->stale ? 0 : 1 + (uint32_t)event_meaning(event).severity;
}

/* A blank record for the event; NULL if the log is full of graver ones. */
static KernelEvent *make_room(KernelLog *log, const KernelEvent *wanted) {
    if (log->event_count < KERNEL_EVENTS_MAX) {
        return APPEND_RECORD(log->events, log->event_count, kernel_event_fields);
    }
    const uint32_t rank = rank_of(wanted);
    FOR_EACH(event, log->events, log->event_count) {
        if (rank_of(event) < rank) {
            record_free(&kernel_event_fields, event);
            return record_init(&kernel_event_fields, event);
        }
    }
    return NULL;
}

static void fold(KernelLog *log, KernelEvent found, const char *message) {
    KernelEvent *event = find_event(log, &found);
    event = event != NULL ? event : make_room(log, &found);
    log->latest = event;
    if (event == NULL) {
        return;
    }
    char quoted[QUOTED_BYTES];
    TEXT_SET(quoted, "%s", message);
    for (char *c = quoted; *c != '\0'; c++) {
        *c = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
    }
    found.count = event->stale ? 1 : event->count + 1;
    found.text = event->text;
    found.source = event->source;
    *event = found;
    text_assign(&event->text, "%s", quoted);
}

KernelLineKind kernel_log_add(KernelLog *log, const char *message, double age_seconds) {
    const char *const from_driver = text_after(message, "NVRM: ");
    const char *const from_switch = text_after(message, "nvidia-nvswitch");
    /* A process can have any name of 15 bytes, and a crash logs it first; so the match is longer. */
    if (from_driver != NULL && text_after(from_driver, "loading NVIDIA UNIX") != NULL) {
        FOR_EACH(event, log->events, log->event_count) {
            event->stale = !event->from_probe;
            event->from_probe = false;
        }
        return LINE_DRIVER_LOADED;
    }
    /* The driver gave up, so the next load is another one. */
    if (from_driver != NULL && text_after(from_driver, "None of the NVIDIA") != NULL) {
        FOR_EACH(event, log->events, log->event_count) {
            event->from_probe = false;
        }
    }
    KernelEvent event = {.grade = GRADE_UNSTATED, .age_seconds = age_seconds};
    if (!(from_driver != NULL   ? read_driver_line(from_driver, &event)
          : from_switch != NULL ? read_switch_line(from_switch, &event)
                                : read_bus_error(message, &event))) {
        return LINE_OTHER;
    }
    fold(log, event, message);
    return LINE_EVENT;
}

void kernel_log_update(KernelLog *log, KernelLog *later) {
    if (later->state != FACT_KNOWN) {
        return;
    }
    FOR_EACH(event, later->events, later->event_count) {
        const KernelEvent *const known = find_event(log, event);
        event->during_run =
            log->state == FACT_KNOWN && !event->stale &&
            (known == NULL || known->stale || known->during_run || event->count > known->count);
    }
    /* A flood during the run may have overwritten what the first reading saw. */
    FOR_EACH(event, log->events, log->event_count) {
        KernelEvent *const kept = find_event(later, event) == NULL ? make_room(later, event) : NULL;
        if (kept != NULL) {
            record_merge(&kernel_event_fields, kept, event);
        }
    }
    later->partial &= log->partial || log->state != FACT_KNOWN;
    const KernelLog earlier = *log;
    *log = *later;
    *later = earlier;
}

void kernel_log_merge(KernelLog *log, const KernelLog *other) {
    FOR_EACH(event, other->events, other->event_count) {
        KernelEvent *kept = find_event(log, event);
        if (kept == NULL) {
            kept = make_room(log, event);
        } else if (kept->stale == event->stale ? kept->count >= event->count : event->stale) {
            continue;
        }
        if (kept != NULL) {
            record_merge(&kernel_event_fields, kept, event);
            kept->stale = event->stale;
        }
    }
}
