/* Reads the machine from $BUSMETER_D3D12_MACHINE. */
#include "standin.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* The most that a variable can hold. */
#define VARIABLE_MAX 32767

const char *const path_names[PATH_COUNT] = {"up", "down", "local", "host", "peer"};
static const char *const fault_names[FAULT_NONE] = {"corrupt", "drop", "removed", "hang"};

static bool read_adapter(json_t *json, int number, AdapterFacts *facts) {
    const char *name = "Stand-in GPU";
    json_t *rates = NULL;
    *facts = (AdapterFacts){.luid = number + 1,
                            .memory = 8LL << 30,
                            .vendor = 0x1002,
                            .nodes = 1,
                            .supports_d3d12 = true,
                            .shares_heaps = true,
                            .copy_timestamps = true};
    bool ok = json_unpack(json, "{s?s s?I s?I s?I s?i s?i s?i s?b s?b s?b s?b s?b s?b s?F s:o !}", "name",
                          &name, "luid", &facts->luid, "memory", &facts->memory, "budget", &facts->budget,
                          "vendor", &facts->vendor, "nodes", &facts->nodes, "tier", &facts->tier, "software",
                          &facts->software, "d3d12", &facts->supports_d3d12, "uma", &facts->uma,
                          "shares_heaps", &facts->shares_heaps, "copy_timestamps", &facts->copy_timestamps,
                          "broken", &facts->broken, "copy_us", &facts->copy_us, "rates", &rates) == 0;
    snprintf(facts->name, sizeof facts->name, "%s", name);
    facts->budget = facts->budget != 0 ? facts->budget : facts->memory;
    for (Path path = 0; ok && path < PATH_COUNT; path++) {
        double *const each = facts->rates[path];
        ok = json_unpack(rates, "{s:[FFF!]}", path_names[path], &each[ENGINE_DIRECT], &each[ENGINE_COMPUTE],
                         &each[ENGINE_COPY]) == 0;
    }
    return ok && facts->nodes >= 1 && facts->nodes <= NODE_MAX;
}

static int read_end(const json_t *json) {
    return json == NULL ? END_ANY : json_is_integer(json) ? (int)json_integer_value(json) : END_HOST;
}

static bool read_fault(json_t *json, Fault *fault) {
    const char *kind = NULL;
    json_t *from = NULL;
    json_t *to = NULL;
    if (json_unpack(json, "{s:s s?o s?o !}", "kind", &kind, "from", &from, "to", &to) != 0) {
        return false;
    }
    *fault = (Fault){0, read_end(from), read_end(to)};
    while (fault->kind < FAULT_NONE && strcmp(kind, fault_names[fault->kind]) != 0) {
        fault->kind++;
    }
    return fault->kind != FAULT_NONE;
}

static bool read_machine(json_t *json, Description *machine) {
    json_t *adapters = NULL;
    json_t *faults = NULL;
    bool ok = json_unpack(json, "{s:o s?o !}", "adapters", &adapters, "faults", &faults) == 0;
    machine->adapter_count = json_array_size(adapters);
    machine->fault_count = json_array_size(faults);
    ok = ok && machine->adapter_count <= ADAPTER_MAX && machine->fault_count <= FAULT_MAX;
    int nodes = 0;
    for (size_t i = 0; ok && i < machine->adapter_count; i++) {
        ok = read_adapter(json_array_get(adapters, i), (int)i, &machine->adapters[i]);
        machine->adapters[i].first_node = nodes;
        nodes += machine->adapters[i].nodes;
    }
    for (size_t i = 0; ok && i < machine->fault_count; i++) {
        ok = read_fault(json_array_get(faults, i), &machine->faults[i]);
    }
    return ok;
}

const Description *description(void) {
    static Description machine;
    static char text[VARIABLE_MAX];
    static bool is_read;
    if (!is_read) {
        is_read = true;
        GetEnvironmentVariableA("BUSMETER_D3D12_MACHINE", text, sizeof text);
        json_t *const json = json_loads(text, 0, NULL);
        if (!rule(read_machine(json, &machine), "BUSMETER_D3D12_MACHINE describes no machine")) {
            machine = (Description){0};
        }
        json_decref(json);
    }
    return &machine;
}
