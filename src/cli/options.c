#include "cli/options.h"

#include "os/system.h"
#include "runner/run_limits.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The units of a bare number for value_time, in milliseconds. */
#define MILLISECONDS 1
#define SECONDS 1000

#define AT(field) offsetof(Options, field)
#define ONE_OF(names) .choices = (names), .number = COUNT_OF(names)

/* clang-format off */
const Option option_table[] = {
    {"api", "LIST", value_set, AT(request.apis), FOR_RUNS,
     "default all, but D3D12 only on Windows; latency and sum take the first that has the GPU",
     .choices = api_names, .number = MEASURING_API_COUNT,
     .section = "What to measure (a LIST has commas between its items)"},
    {"device", "LIST", value_selectors, AT(request.devices), FOR_RUNS | FOR_COLLECTIVES,
     .help = "GPUs, as gpu0 or 0, cuda:0, vulkan:0, a PCI address or a UUID; default all, and for latency and sum the best"},
    {"from", "LIST", value_selectors, AT(request.from), FOR_BANDWIDTH, .help = "sources: host, or GPUs as above"},
    {"to", "LIST", value_selectors, AT(request.to), FOR_BANDWIDTH, .help = "destinations, likewise"},
    {"size", "SIZES", value_sizes, AT(request.sizes), FOR_BANDWIDTH | FOR_COLLECTIVES | FOR_SUM,
     "bytes in a copy, a collective or a vector: 64MiB, a list, 4KiB..1GiB (doubling) or 1M..8M+1M (in steps). M and MiB are 2^20, MB is 10^6",
     .number = 1},
    {"method", "LIST", value_set, AT(request.methods), FOR_BANDWIDTH,
     "default engine and kernel; tma needs CUDA, and Hopper or later", ONE_OF(method_names)},
    {"operation", "LIST", value_set, AT(request.operations), FOR_BANDWIDTH, "default copy", ONE_OF(operation_names)},
    {"memory", "LIST", value_set, AT(request.memories), FOR_BANDWIDTH, "default pinned", ONE_OF(memory_names)},
    {"traffic", "LIST", value_set, AT(request.traffics), FOR_BANDWIDTH,
     "default alone. all includes the last three, and all the CPU's cores", ONE_OF(traffic_names)},
    {"route", "LIST", value_set, AT(request.routes), FOR_BANDWIDTH | FOR_CHECK,
     "default direct where possible. staged alone never turns peer access on", ONE_OF(route_names)},
    {"initiator", "LIST", value_set, AT(request.initiators), FOR_BANDWIDTH, "default source", ONE_OF(initiator_names)},
    {"numa", NULL, value_switch, AT(request.numa), FOR_BANDWIDTH, .help = "try host memory on every NUMA node"},
    {"latency", NULL, value_switch, AT(request.latency), FOR_BANDWIDTH,
     .help = "time small copies and pointer chases instead of rates"},

    {"only", "LIST", value_rows, AT(request.ladder.only), FOR_LATENCY,
     .help = "rows by name, or cpu, memory, storage, network and gpu; default all"},
    {"dir", "DIR", value_target, AT(request.ladder.directories), FOR_LATENCY,
     .help = "measure the storage under it, with a scratch file; may be repeated; default the temporary directory on disk"},
    {"server", "HOST:PORT", value_server, AT(request.ladder.servers), FOR_LATENCY,
     .help = "also measure the network to where busmeter serve runs; the port is 7337 if left out; may be repeated"},
    {"dax", "DIR", value_target, AT(request.ladder.dax_paths), FOR_LATENCY, .help = "measure the persistent memory mounted there"},
    {"curve", NULL, value_switch, AT(request.ladder.curve), FOR_LATENCY, .help = "add latency against the size of the working set"},
    {"cores", NULL, value_switch, AT(request.ladder.cores), FOR_LATENCY, .help = "add the matrix from core to core"},
    {"type", "LIST", value_set, AT(request.sums.types), FOR_SUM, "default f32", ONE_OF(element_names)},
    {"elements", "LENGTHS", value_lengths, AT(request.sums.elements), FOR_SUM,
     .help = "a length, a list, or 1e3..1e9 (by tens), which is the default"},
    {"data", "LIST", value_set, AT(request.sums.data), FOR_SUM, "default 1/n for floats; integers are uniform", ONE_OF(data_names)},
    {"experiment", "LIST", value_set, AT(request.sums.experiments), FOR_SUM,
     "in place of the methods side by side; the first three default to 1e7 elements", ONE_OF(experiment_names)},
    {"collective", "LIST", value_set, AT(collectives), FOR_COLLECTIVES, "default all-reduce", ONE_OF(collective_names)},
    {"find-slow", NULL, value_switch, AT(find_slow), FOR_COLLECTIVES,
     .help = "first test the nodes alone and in pairs, name the slow and broken ones, and leave them out"},
    {"passive", NULL, value_switch, AT(expectations.passive), FOR_CHECK,
     .help = "readings only: no load and no context, so it is safe beside running jobs"},
    {"burn", "TIME", value_time, AT(expectations.burn_seconds), FOR_CHECK,
     "then load every GPU fully for this long, checking every result; a bare number is seconds", .number = SECONDS},
    {"collectives", NULL, value_switch, AT(expectations.collectives), FOR_CHECK,
     .help = "also run an all-reduce over the GPUs, with NCCL; a burn does so wherever NCCL is found"},
    {"expect-gpus", "N", value_number, AT(expectations.gpus), FOR_CHECK | FOR_COLLECTIVES, "fail if fewer GPUs work on a node",
     .section = "What to expect"},
    {"expect-link", "LIST", value_link, AT(expectations), FOR_CHECK,
     .help = "such as gen5x16, or gpu1=gen3x1 for one GPU: fail below it, and accept it even if the slot claims more"},
    {"expect-nics", "NxRATE", value_nics, AT(expectations.nics), FOR_CHECK,
     .help = "such as 8x400: fail with fewer active RDMA ports of at least that many Gb/s"},
    {"expect-idle", NULL, value_switch, AT(expectations.idle), FOR_CHECK, .help = "fail if a process is using a GPU"},
    {"min", "LIST", value_floors, AT(expectations.floors), FOR_CHECK,
     "each with = and a floor in GB/s, such as host-to-gpu=48", ONE_OF(floor_names)},
    {"require", "LIST", value_required, AT(expectations), FOR_CHECK,
     .help = "checks that must have been made, or the verdict is inconclusive"},
    {"ignore", "LIST", value_ignored, AT(expectations), FOR_CHECK | FOR_COLLECTIVES,
     .help = "findings to accept as notes: a code, or code:device"},
    {"nodes", "HOSTS", value_hosts, AT(nodes), FOR_COMPARE,
     .help = "the nodes that should have reported, such as n[001-512], or @FILE with such lists; at most 100000"},
    {"max-age", "TIME", value_time, AT(max_age), FOR_COMPARE,
     "a report older than this, such as 12h, is stale; by default, one that is a day older than the newest", .number = SECONDS},
    {"tolerance", "PERCENT", value_percent, AT(tolerance), FOR_COMPARE,
     .help = "the change that is let pass on every path; by default from 5 for GPU memory to 30 for host links, and 10 in a fleet"},

    {"duration", "TIME", value_time, AT(request.duration), FOR_BANDWIDTH,
     "sample each path this long, not just until it is steady; a bare number is milliseconds",
     .number = MILLISECONDS, .section = "How"},
    {"no-verify", NULL, value_switch, AT(request.no_verify), FOR_BANDWIDTH, .help = "do not check the data"},
    {"listen", "[HOST:]PORT", value_listener, AT(listen), FOR_SERVE,
     .help = "default 127.0.0.1:7337; the host 0.0.0.0 or [::] lets every network in, and port 0 takes a free one"},
    {"nccl", "PATH", value_text, AT(nccl), FOR_CHECK | FOR_COLLECTIVES,
     .help = "libnccl.so.2 or its folder; by default it is sought in the active Python or conda environment and the system"},
    {"rendezvous", "HOST:PORT", value_rendezvous, AT(rendezvous), FOR_COLLECTIVES,
     .help = "where task 0 listens for the others, if the launcher does not say"},
    {"timeout", "TIME", value_time, AT(timeout), FOR_ALL,
     "give up on a step, or in serve on an idle client, after this; default 10s, and in collectives 60s", .number = SECONDS},
    {"deadline", "TIME", value_time, AT(deadline), FOR_RUNS | FOR_COLLECTIVES,
     "stop the whole run after this; check's default is 45s, more with a burn or collectives", .number = SECONDS},

    {"format", "FORMAT", value_choice, AT(format), FOR_REPORTS, "for standard output; svg is the main chart", ONE_OF(format_names), .section = "Output"},
    {"output", "PATH", value_text, AT(outputs), FOR_REPORTS,
     .help = "also write a .json, .csv, .md, .html, .svg, .prom or .txt file; %h is the host's name; may be repeated"},
    {"unit", "UNIT", value_choice, AT(render.unit), FOR_REPORTS, "for rates in text", ONE_OF(unit_names)},
    {"help", NULL, value_switch, AT(help), FOR_ALL, "show this", .letter = 'h'},
    {"version", NULL, value_switch, AT(version), FOR_ALL, "show the version", .letter = 'v'},

    {"transfer-size", "MIB", value_sizes, AT(request.sizes), FOR_BANDWIDTH, "--size, with a bare number in MiB",
     .number = MIB, .section = "As in gpu_bandwidth_bonanza"},
    {"vulkan-device-group", "N", value_number, AT(request.vulkan_group), FOR_APIS, .help = "only the GPUs of that group"},
    {"dxgi-adapter", "N", value_number, AT(request.dxgi_adapter), FOR_APIS, .help = "only the GPUs of that D3D12 adapter"},
    {"no-cuda", NULL, value_bits, AT(request.excluded_apis), FOR_RUNS, "leave CUDA out", .number = BIT(API_CUDA)},
    {"no-vulkan", NULL, value_bits, AT(request.excluded_apis), FOR_RUNS, "leave Vulkan out", .number = BIT(API_VULKAN)},
    {"no-d3d12", NULL, value_bits, AT(request.excluded_apis), FOR_RUNS, "leave D3D12 out", .number = BIT(API_D3D12)},
    {"print-vulkan-mem-props", NULL, value_switch, AT(render.vulkan_memory), FOR_APIS,
     .help = "list each device's heaps and memory types"},
};
/* clang-format on */

const size_t option_count = COUNT_OF(option_table);

Options options_default(void) {
    Options options = {.request = {.vulkan_group = NO_GROUP, .dxgi_adapter = NO_GROUP},
                       .listen = {LOOPBACK_HOST, DEFAULT_PORT},
                       .started = os_now(),
                       .timeout = DEFAULT_TIMEOUT_SECONDS,
                       .deadline = INFINITY,
                       .max_age = NAN,
                       .tolerance = NAN};
    record_init(&check_request_fields, &options.expectations);
    return options;
}

void options_free(Options *options) {
    request_free(&options->request);
    record_free(&check_request_fields, &options->expectations);
    text_list_free(&options->outputs);
    text_list_free(&options->inputs);
    text_list_free(&options->nccl);
    text_list_free(&options->nodes);
}

/* Abbreviations are not accepted, because a new option could make one in a script ambiguous. */
static const Option *find_option(const char *argument, uint32_t command, Error *error) {
    const size_t dashes = strspn(argument, "-");
    const char *const name = argument + dashes;
    const size_t length = strcspn(name, "=");
    const Option *nearest = NULL;
    /* A name that needs this many edits is not a typing mistake. Without dashes it may be no name at all. */
    size_t least = dashes > 0 ? 3 : 2;
    FOR_EACH(option, option_table, option_count) {
        const size_t edits = text_distance(name, length, option->name);
        if ((dashes == 2 && edits == 0) || (dashes == 1 && length == 1 && name[0] == option->letter)) {
            if ((option->commands & command) != 0) {
                return option;
            }
            return FAIL_NULL(error, CAUSE_INVALID, "'--%s' does not apply to this command", option->name);
        }
        if (edits < least && edits < length) {
            least = edits;
            nearest = option;
        }
    }
    return FAIL_NULL(error, CAUSE_INVALID, "%s '%s'; %s",
                     dashes > 0 && length > 0 ? "unknown option" : "unexpected argument",
                     excerpt(argument).text,
                     nearest != NULL ? label("did you mean --%s?", nearest->name).text
                     : dashes > 0    ? "--help lists what is accepted"
                                     : "a value follows its option, and --help lists what is accepted");
}

/* Takes the value from after '=' or from the next argument, and a unit from the one after that. */
static bool apply(const Option *option, char *const **cursor, Options *options, Error *error) {
    const char *value = strchr(**cursor, '=');
    if (option->value_name == NULL) {
        return value == NULL ? option_parse_value(option, "", options, error)
                             : FAIL(error, CAUSE_INVALID, "'%s': --%s takes no value", excerpt(**cursor).text,
                                    option->name);
    }
    if (value != NULL) {
        value++;
    } else if ((*cursor)[1] != NULL && strncmp((*cursor)[1], "--", 2) != 0) {
        value = *++*cursor;
    } else {
        return FAIL(error, CAUSE_INVALID, "--%s needs a value: %s", option->name,
                    option_description(option).text);
    }
    const char *const unit =
        option->parse != value_text && (*cursor)[1] != NULL && is_unit((*cursor)[1]) ? *++*cursor : NULL;
    char *const text = text_format("%s%s%s", value, unit != NULL ? " " : "", unit != NULL ? unit : "");
    const bool ok = option_parse_value(option, text, options, error);
    if (!ok) {
        error_set(error, CAUSE_INVALID, "--%s '%s': %s", option->name, excerpt(text).text, error->text);
    }
    free(text);
    return ok;
}

bool options_parse(char *const *arguments, uint32_t command, Options *options, Error *error) {
    for (; *arguments != NULL; arguments++) {
        const bool is_file = (*arguments)[0] != '-' || (*arguments)[1] == '\0';
        if (is_file && (command == FOR_CHECK || command == FOR_REPORT || command == FOR_COMPARE)) {
            *APPEND(options->inputs.items, options->inputs.count) = text_copy(*arguments);
        } else {
            const Option *const option = find_option(*arguments, command, error);
            if (option == NULL || !apply(option, &arguments, options, error)) {
                return false;
            }
        }
    }
    return true;
}
