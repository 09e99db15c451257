#include "import/kernel_lines.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOOL "the kernel's log"
/* More than the part of any message that says what happened. */
#define MESSAGE_BYTES 400
/* How far into a line its time, and then its host, can stand. */
#define PREFIX_BYTES 64
#define ADDRESS_LENGTH 12
/* Between a device's address and the words of a message that are looked for. */
#define LEAD_WORDS_MAX 10

/* What the log says of one GPU besides its errors. */
typedef struct {
    PciAddress pci;
    Label uuid, serial;
    PciAddress port;       /* one above it, whose error reached it */
    uint64_t line;         /* of its first mention */
    uint64_t failure_line; /* where the driver last failed to start it, or 0 */
    bool has_loaded_since;
    uint64_t bad_data_line; /* where AMD's driver reported an uncorrectable error, or 0 */
    bool is_amd;
} LoggedGpu;

struct KernelLines {
    Importer *importer;
    const char *text;
    KernelLog log; /* of this section of the file */
    bool is_earlier_boot, is_log;
    LoggedGpu gpus[DEVICE_MAX];
    size_t gpu_count;
    LoggedGpu *named;   /* by the latest line that gives a UUID */
    PciAddress probed;  /* by the first line of a message of several */
    PciAddress faulted; /* the device of the latest uncorrected PCIe error */
};

KernelLines *kernel_lines_new(Importer *importer) {
    KernelLines *const lines = allocate(1, sizeof *lines);
    lines->importer = importer;
    record_init(&kernel_log_fields, &lines->log);
    return lines;
}

static bool has_shape(const char *at, const char *shape) {
    while (*shape != '\0' && (*shape == '0' ? isdigit((unsigned char)*at) != 0 : *at == *shape)) {
        at++;
        shape++;
    }
    return *shape == '\0';
}

static bool is_log_line(const char *line) {
    for (size_t i = 0; i < PREFIX_BYTES && line[i] != '\0' && line[i] != '\n'; i++) {
        /* A PCI address, such as "0000:18:00.0 ", has the shape of a time too. */
        if ((line[i] == '.' && has_shape(line + i, ".000000]")) ||
            (line[i] == ':' && has_shape(line + i, ":00:00") &&
             (line[i + 6] != '.' || has_shape(line + i + 6, ".00")))) {
            return true;
        }
    }
    return false;
}

size_t end_of_last_log_line(const char *text, size_t length) {
    size_t end = 0;
    for (size_t at = length; at-- > 0;) {
        const bool starts_line = at == 0 || text[at - 1] == '\n';
        end = text[at] == '\n' ? at + 1 : end;
        if (starts_line && end > 0 && is_log_line(text + at)) {
            return end;
        }
    }
    return 0;
}

size_t blank_log_lines(char *text) {
    char *out = text;
    size_t kept = 0;
    for (const char *line = text; *line != '\0';) {
        const char *const end = line + strcspn(line, "\n");
        if (!is_log_line(line)) {
            memmove(out, line, (size_t)(end - line));
            out += end - line;
            kept += (size_t)(end - line);
        }
        line = end + (*end == '\n');
        if (line != end) {
            *out++ = '\n';
        }
    }
    *out = '\0';
    return kept;
}

static LoggedGpu *logged_gpu(KernelLines *lines, const PciAddress *address) {
    FOR_EACH(gpu, lines->gpus, lines->gpu_count) {
        if (pci_same_device(&gpu->pci, address)) {
            return gpu;
        }
    }
    if (lines->gpu_count == DEVICE_MAX) {
        return NULL;
    }
    lines->gpus[lines->gpu_count] =
        (LoggedGpu){.pci = *address, .line = importer_source(lines->importer).line};
    return &lines->gpus[lines->gpu_count++];
}

/* The start of the word that ends at `end`, within the same line. */
static const char *word_before(const KernelLines *lines, const char *end) {
    const char *start = end;
    while (start > lines->text && end - start < PREFIX_BYTES && start[-1] != ' ' && start[-1] != '\n') {
        start--;
    }
    return start;
}

/* Syslog and journalctl put the host before "kernel:", and pdsh puts it at the start. */
static void read_host(KernelLines *lines, const char *message) {
    const char *line = message;
    while (line > lines->text && message - line < 2 * PREFIX_BYTES && line[-1] != '\n') {
        line--;
    }
    const char *start = line;
    const char *end = line + strcspn(line, ": \n");
    if (!isalpha((unsigned char)*line) || text_after(end, ": [") == NULL ||
        text_after(line, "kernel:") != NULL || memchr(line, '.', (size_t)(end - line)) != NULL ||
        memchr(line, '/', (size_t)(end - line)) != NULL) {
        for (end = line; end < message && text_after(end, " kernel: ") == NULL; end++) {
        }
        start = end < message ? word_before(lines, end) : end;
    }
    if (isalpha((unsigned char)*start) && end > start && end < message) {
        importer_name_host(lines->importer, label("%.*s", (int)(end - start), start).text);
    }
}

/* A mail may wrap a line before an Xid's number. Where line breaks are lost, the driver's next message ends
 * this one. */
static bool ends_message(const char *start, const char *at) {
    if (*at == '\n') {
        const char *const end = at - (at > start && at[-1] == ' ');
        return end - start < 2 || end[-2] != ')' || end[-1] != ':';
    }
    return *at == '\0' || (*at == 'N' && at > start && text_after(at, "NVRM: ") != NULL);
}

/* Adds the message that starts at `start`, after the words that a paste may have lost. */
static KernelLineKind add_message(KernelLines *lines, const char *lead, const char *start) {
    char message[MESSAGE_BYTES];
    char *out = mempcpy(message, lead, strlen(lead));
    for (const char *at = start; !ends_message(start, at) && out < message + sizeof message - 1; at++) {
        *out = (char)(*at == '\n' ? ' ' : *at);
        out += *out != ' ' || out == message || out[-1] != ' ';
    }
    *out = '\0';
    const KernelLineKind kind = kernel_log_add(&lines->log, message, NAN);
    KernelEvent *const event = kind == LINE_EVENT ? lines->log.latest : NULL;
    if (event != NULL) {
        event->source.line = importer_source(lines->importer).line;
        event->stale = lines->is_earlier_boot;
        read_host(lines, start);
        if (event->kind == EVENT_XID) {
            logged_gpu(lines, &event->pci);
        }
    }
    lines->is_log |= kind != LINE_OTHER;
    return kind;
}

static void read_xid(KernelLines *lines, const char *at) {
    const bool is_switch = at > lines->text && at[-1] == 'S';
    const char *const driver = is_switch && at - lines->text > 2 ? word_before(lines, at - 2) : "";
    if (text_after(driver, "nvidia-nvswitch") != NULL) {
        add_message(lines, "", driver);
    } else {
        add_message(lines, is_switch ? "nvidia-nvswitch: " : "NVRM: ", at - is_switch);
    }
}

static void read_driver_message(KernelLines *lines, const char *start) {
    const char *at = start + strlen("NVRM:");
    PciAddress address;
    lines->is_log |= !comes_next(at, "Xid");
    if (comes_next(at, "Xid (")) {
        return;
    }
    if (add_message(lines, "", start) == LINE_DRIVER_LOADED) {
        FOR_EACH(gpu, lines->gpus, lines->gpu_count) {
            gpu->has_loaded_since = true;
        }
    } else if (take(&at, "GPU at PCI:") && take_address(&at, &address) && take(&at, ":")) {
        lines->named = logged_gpu(lines, &address);
        if (lines->named != NULL) {
            lines->named->uuid = take_word(&at);
        }
    } else if (take(&at, "GPU Board Serial Number:") && lines->named != NULL && !ends_line(at) &&
               isdigit((unsigned char)*skip_space(at))) {
        lines->named->serial = take_identifier(&at);
    } else if (take(&at, "The NVIDIA GPU")) {
        take_address(&at, &lines->probed);
    } else if (take(&at, "fallen off the bus") && lines->probed.text[0] != '\0') {
        add_message(lines, label("NVRM: The NVIDIA GPU %s has ", lines->probed.text).text,
                    at - strlen("fallen off the bus"));
        lines->probed = (PciAddress){{0}};
    } else if (take(&at, "GPU") && take_address(&at, &address) && take(&at, ": RmInitAdapter failed") &&
               logged_gpu(lines, &address) != NULL) {
        logged_gpu(lines, &address)->has_loaded_since = lines->is_earlier_boot;
        logged_gpu(lines, &address)->failure_line = importer_source(lines->importer).line;
    }
}

/* Before `at` stands "DRIVER 0000:03:00.0: ", and perhaps a few more words. Returns the driver's name, or
 * NULL.
 */
static const char *device_before(const KernelLines *lines, const char *at, PciAddress *address) {
    for (size_t words = 0; words < LEAD_WORDS_MAX && at - lines->text > ADDRESS_LENGTH && at[-1] == ' ';
         words++) {
        at = word_before(lines, at - 1);
        if (pci_address_parse(at, address) != NULL && at > lines->text && at[-1] == ' ') {
            return word_before(lines, at - 1);
        }
    }
    return NULL;
}

static LoggedGpu *gpu_of_driver(KernelLines *lines, const char *driver, const PciAddress *address) {
    const bool is_amd = driver != NULL && text_after(driver, "amdgpu ") != NULL;
    LoggedGpu *const gpu = is_amd || (driver != NULL && text_after(driver, "nvidia ") != NULL)
                               ? logged_gpu(lines, address)
                               : NULL;
    if (gpu != NULL) {
        gpu->is_amd = is_amd;
    }
    return gpu;
}

static void read_bus_error(KernelLines *lines, const char *at) {
    PciAddress address;
    const char *const driver = device_before(lines, at, &address);
    if (driver != NULL && add_message(lines, "", driver) == LINE_EVENT) {
        gpu_of_driver(lines, driver, &address);
        lines->faulted = comes_next(at, "PCIe Bus Error: severity=Correct") ? lines->faulted : address;
    }
}

/* Quotes the line from `start` on. */
static void read_trouble(KernelLines *lines, const char *start) {
    importer_add_message(lines->importer, FINDING_LOG_WARNING, NO_ENDPOINT, "The kernel logged \"%s\".",
                         take_phrase(&start, STOPS(" NVRM:")).text);
    lines->is_log = true;
}

/* For words that any device's driver may log. */
static void read_gpu_trouble(KernelLines *lines, const char *at) {
    PciAddress address;
    const char *const driver = device_before(lines, at, &address);
    if (gpu_of_driver(lines, driver, &address) != NULL) {
        read_trouble(lines, driver);
    }
}

/* The kernel tells each device below a port of that port's error, which shows the topology. */
static void read_failed_recovery(KernelLines *lines, const char *at) {
    PciAddress address;
    LoggedGpu *const gpu = gpu_of_driver(lines, device_before(lines, at, &address), &address);
    if (gpu != NULL && lines->faulted.text[0] != '\0' && !pci_same_device(&lines->faulted, &address)) {
        gpu->port = lines->faulted;
    } else if (gpu != NULL && lines->faulted.text[0] == '\0') {
        read_gpu_trouble(lines, at);
    }
}

static void read_amd_error(KernelLines *lines, const char *at) {
    PciAddress address;
    const char *const driver = device_before(lines, at, &address);
    LoggedGpu *const gpu = gpu_of_driver(lines, driver, &address);
    /* Its count is the last number before the words, and may be 0. */
    const char *count = at;
    while (gpu != NULL && count > driver && !isdigit((unsigned char)count[-1])) {
        count--;
    }
    if (gpu != NULL && !lines->is_earlier_boot && !(count[-1] == '0' && !isdigit((unsigned char)count[-2]))) {
        gpu->bad_data_line = importer_source(lines->importer).line;
        lines->is_log = true;
    }
}

static void end_section(KernelLines *lines) {
    FOR_EACH(event, lines->log.events, lines->log.event_count) {
        text_assign(&event->source.file, "%s", lines->importer->file);
    }
    kernel_log_merge(&lines->importer->report->kernel_log, &lines->log);
    CLEAR_RECORDS(lines->log.events, lines->log.event_count, kernel_event_fields);
}

/* A bug report holds several logs of the same time, and then those of earlier boots. A driver that loads in
 * one says nothing of the errors in another. */
static void read_section_break(KernelLines *lines, const char *at) {
    end_section(lines);
    lines->is_earlier_boot = take(&at, "journalctl -b -") && *at >= '1' && *at <= '9';
}

typedef struct {
    const char *words;
    void (*read)(KernelLines *lines, const char *at);
} Anchor;

static const Anchor anchors[] = {
    {"Xid (", read_xid},
    {"NVRM: ", read_driver_message},
    {"PCIe Bus Error", read_bus_error},
    {"can't recover", read_failed_recovery},
    {"uncorrectable hardware error", read_amd_error},
    {"NVRM: RmInitAdapter failed", read_trouble},
    {"NVRM: The NVIDIA probe routine failed", read_trouble},
    {"NVRM: This PCI I/O region", read_trouble},
    {"GPU does not have the necessary power", read_trouble},
    {"device inaccessible", read_gpu_trouble},
    {"device lost from bus", read_gpu_trouble},
    {"aer_status: 0x", read_gpu_trouble},
    {"__________", read_section_break},
    {"journalctl -", read_section_break},
};

static bool looks_like_log(const char *text) {
    bool found = strstr(text, " kernel: ") != NULL || strstr(text, "kern  :") != NULL;
    for (const char *at = text; !found && (at = strchr(at, ']')) != NULL; at++) {
        found = (at - text >= 8 && has_shape(at - 8, "0.000000] ")) ||
                (at - text >= 13 && has_shape(at - 13, "00:00:00 0000] "));
    }
    return found;
}

uint64_t kernel_lines_read(KernelLines *lines, const char *text, uint64_t line) {
    Importer *const importer = lines->importer;
    importer->text = importer->file_text = importer->place = importer->counted = lines->text = text;
    importer->line = line;
    const char *next[COUNT_OF(anchors)];
    for (size_t i = 0; i < COUNT_OF(anchors); i++) {
        next[i] = strstr(text, anchors[i].words);
    }
    while (importer->error->cause == CAUSE_NONE) {
        size_t first = 0;
        for (size_t i = 1; i < COUNT_OF(anchors); i++) {
            first = next[first] == NULL || (next[i] != NULL && next[i] < next[first]) ? i : first;
        }
        if (next[first] == NULL) {
            break;
        }
        importer->place = next[first];
        anchors[first].read(lines, next[first]);
        next[first] = strstr(next[first] + 1, anchors[first].words);
    }
    lines->is_log = lines->is_log || looks_like_log(text);
    importer->place += strlen(importer->place);
    return importer_source(importer).line;
}

static void list_gpu(Importer *importer, const LoggedGpu *gpu) {
    GpuKey key = {gpu->pci, gpu->uuid, .sighting = SEEN_ALONE};
    /* An old part of this file may name a card that has since been replaced. */
    FOR_EACH_DEVICE(device, &importer->listed.report) {
        if (pci_same_device(&device->pci, &gpu->pci) && device->uuid[0] != '\0' &&
            importer->listed.gpus[device->id.index].source.file == importer->file) {
            key.uuid = (Label){{0}};
        }
    }
    importer->line = gpu->line;
    Device *const device = listed_gpu(importer, &key);
    if (device == NULL) {
        return;
    }
    device->nvidia &= !gpu->is_amd;
    if (device->part.serial[0] == '\0') {
        text_assign(&device->part.serial, "%s", gpu->serial.text);
    }
    if (gpu->port.text[0] != '\0' && device->links.bridge_count == 0) {
        APPEND(device->links.bridges, device->links.bridge_count)->pci = gpu->port;
    }
    if (gpu->failure_line > 0) {
        importer->line = gpu->failure_line;
        importer_add_message(importer, gpu->has_loaded_since ? FINDING_LOG_WARNING : FINDING_DRIVER_BROKEN,
                             device->id, "the driver could not start it (RmInitAdapter failed)%s.",
                             gpu->has_loaded_since ? ", and was then loaded again" : "");
    }
    if (gpu->bad_data_line > 0) {
        importer->line = gpu->bad_data_line;
        importer_add_message(importer, FINDING_ECC_UNCORRECTED, device->id,
                             "the driver logged an uncorrectable error.");
    }
}

void kernel_lines_finish(KernelLines *lines) {
    Importer *const importer = lines->importer;
    end_section(lines);
    importer_go_to(importer, (FileLine){importer->file, 0});
    FOR_EACH(gpu, lines->gpus, lines->gpu_count) {
        list_gpu(importer, gpu);
    }
    if (lines->is_log) {
        importer->report->kernel_log.state = FACT_KNOWN;
        importer->has_facts = true;
        importer_add_origin(importer, TOOL);
    }
    record_free(&kernel_log_fields, &lines->log);
    free(lines);
}
