/* gpu_bandwidth_bonanza: its options, and its list of devices. */
#include "compat/bonanza/bonanza.h"

#include "compat/job_book.h"
#include "compat/sample_arguments.h"
#include "compat/tools.h"
#include "judge/judge.h"
#include "os/file.h"
#include "plan/paths.h"
#include "render/text.h"
#include "version.h"

#include <string.h>

/* The original's default; busmeter uses less where less fills the path. */
#define LARGEST_DEFAULT_BYTES (256 * MIB)
/* Keeps every size within what a plan can hold. */
#define NUMBER_MAX 1000000000

typedef struct {
    Wishes wishes;
    uint64_t bytes;
    const char *output;
    bool help, version, memory_types;
} Settings;

static bool has_d3d12(void) {
    return !backends[API_D3D12]->only_on_request;
}

static void print_usage(void) {
    puts("Usage: gpu_bandwidth_bonanza [OPTION]...\n"
         "This is busmeter, standing in for gpu_bandwidth_bonanza. Rates are in GiB/s.\n\n"
         "  --vulkan-device-group N   only the GPUs of that group; default all GPUs\n"
         "  --dxgi-adapter N          only the GPUs of that D3D12 adapter (Windows)\n"
         "  --no-vulkan, --no-cuda, --no-d3d12\n"
         "                            leave an API out\n"
         "  --print-vulkan-mem-props  list each device's heaps and memory types\n"
         "  --duration MS             time for each path; default until it is steady\n"
         "  --transfer-size MIB       size of a copy; default what fills the path\n"
         "  --output PATH             also write the matrices as CSV\n"
         "  -h, --help, -v, --version");
}

static bool take_number(char *const **cursor, uint64_t least, uint64_t *number, Error *error) {
    const char *const name = **cursor;
    const char *const text = (*cursor)[1] != NULL ? *++*cursor : "";
    return (parse_digits(text, number) && *number >= least && *number <= NUMBER_MAX) ||
           FAIL(error, CAUSE_INVALID, "%s needs a whole number from %d to %d, not '%s'", name, (int)least,
                NUMBER_MAX, clean_name(text).text);
}

static uint32_t api_turned_off(const char *word) {
    uint32_t apis = 0;
    for (Api api = 0; api < API_CPU; api++) {
        apis |= strcmp(word, label("--no-%s", api_names[api]).text) == 0 ? BIT(api) : 0;
    }
    return apis;
}

static bool parse_argument(char *const **cursor, Settings *settings, Error *error) {
    const char *const word = **cursor;
    Wishes *const wishes = &settings->wishes;
    uint64_t number = 0;
    bool ok = true;
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        settings->help = true;
    } else if (strcmp(word, "--version") == 0 || strcmp(word, "-v") == 0) {
        settings->version = true;
    } else if (strcmp(word, "--print-vulkan-mem-props") == 0) {
        settings->memory_types = true;
    } else if (api_turned_off(word) != 0) {
        wishes->excluded_apis |= api_turned_off(word);
    } else if (strcmp(word, "--vulkan-device-group") == 0) {
        ok = take_number(cursor, 0, &number, error);
        wishes->vulkan_group = (int32_t)number;
    } else if (strcmp(word, "--duration") == 0) {
        ok = take_number(cursor, 1, &number, error);
        wishes->duration = (double)number / 1e3;
    } else if (strcmp(word, "--transfer-size") == 0) {
        ok = take_number(cursor, 1, &number, error);
        settings->bytes = number * MIB;
        wishes->sizes = (Sizes){&settings->bytes, 1};
    } else if (strcmp(word, "--output") == 0) {
        settings->output = (*cursor)[1] != NULL ? *++*cursor : "";
        ok = settings->output[0] != '\0' || FAIL(error, CAUSE_INVALID, "--output needs a path");
    } else if (strcmp(word, "--dxgi-adapter") == 0) {
        ok = take_number(cursor, 0, &number, error) &&
             (has_d3d12() || FAIL(error, CAUSE_INVALID, "--dxgi-adapter needs D3D12, which is for Windows"));
        wishes->dxgi_adapter = (int32_t)number;
    } else {
        ok = FAIL(error, CAUSE_INVALID, "unknown option '%s'; --help lists them", clean_name(word).text);
    }
    return ok;
}

static void print_devices(const Survey *survey, Api api, bool memory_types) {
    const Report *const report = survey->report;
    const Page page = {.stream = stdout, .report = report};
    bonanza_print_section(api_titles[api]);
    if (report->sources[api].error.cause != CAUSE_NONE) {
        printf("Skipped: %s\n", clean_name(report->sources[api].error.text).text);
    }
    for (End end = 0, selected = 0; end < (End)report->device_count;
         selected += report->devices[end++].selected) {
        const Device *const device = &report->devices[end];
        if (device->index[api] == NOT_LISTED) {
            continue;
        }
        const json_t *const d3d12 = json_object_get(device->details, "d3d12");
        if (api == API_D3D12) {
            printf("Adapter %d: %s, node %d of %d", (int)json_get_integer(d3d12, "adapter"),
                   clean_name(device->name).text, (int)json_get_integer(d3d12, "node"),
                   (int)json_get_integer(d3d12, "nodes"));
        } else {
            printf("%s %d: %s, UUID %s", api == API_VULKAN ? "Device group" : "Device",
                   api == API_VULKAN ? device->vulkan_group : device->index[api],
                   clean_name(device->name).text, device->uuid);
        }
        printf("%s%s%s\n", device->luid[0] != '\0' ? ", LUID " : "", device->luid,
               device->selected ? label(", selected as dev %d", selected).text : "");
        if (memory_types && api == API_VULKAN) {
            text_vulkan_memory(&page, end, "  ");
        }
    }
}

static void print_management(const Report *report) {
    const Page page = {.stream = stdout, .report = report};
    bonanza_print_section("NVML");
    for (End end = 0; end < (End)report->device_count; end++) {
        if (json_object_get(report->devices[end].details, "nvml") != NULL) {
            text_device(&page, end);
        }
    }
}

static bool measure(JobBook *book, const Settings *settings, Error *error) {
    Report *const report = &book->report;
    wishes_select_devices(&settings->wishes, report);
    book->plan.largest_default = LARGEST_DEFAULT_BYTES;
    plan_wishes(&book->plan, &settings->wishes);
    book->near_gpus = true;
    for (size_t i = 0; i < report->result_count; i++) {
        book_place(book, &report->results[i].path.flow);
    }
    book_measure(book);
    judge(report, NULL);

    Survey survey = {.report = report, .ends = {HOST}, .count = 1};
    for (End end = 0; end < (End)report->device_count; end++) {
        if (report->devices[end].selected) {
            survey.ends[survey.count++] = end;
        }
    }
    const bool saved =
        settings->output == NULL || os_write_file(settings->output, bonanza_write_csv, &survey, error);
    if (report->sources[API_VULKAN].tried) {
        print_devices(&survey, API_VULKAN, settings->memory_types);
    }
    if (report->sources[API_D3D12].tried) {
        print_devices(&survey, API_D3D12, false);
    }
    if (report->sources[API_CUDA].tried) {
        print_devices(&survey, API_CUDA, false);
    }
    if (report->sources[SOURCE_NVML].tried && report->sources[SOURCE_NVML].error.cause == CAUSE_NONE) {
        print_management(report);
    }
    bonanza_print_results(&survey);
    render_complaints(stdout, report);
    /* The original fails without Vulkan; here only a run that reached no GPU through any API does. */
    const bool wanted_gpus = report->sources[SOURCE_NVML].tried;
    return saved && report_exit_code(report) == EXIT_OK &&
           (survey.count > 1 || !wanted_gpus || FAIL(error, CAUSE_UNSUPPORTED, "no GPU was found"));
}

bool run_bonanza(char *const *arguments) {
    Settings settings = {
        .wishes = {.methods = BIT(METHOD_ENGINE), .vulkan_group = NOT_LISTED, .dxgi_adapter = NOT_LISTED}};
    Error error = {0};
    bool ok = true;
    for (arguments++; ok && *arguments != NULL; arguments++) {
        ok = parse_argument(&arguments, &settings, &error);
    }
    printf("gpu_bandwidth_bonanza (busmeter " BUSMETER_VERSION ", " BUSMETER_COMMIT
           "), with Vulkan%s and CUDA\n",
           has_d3d12() ? ", D3D12" : "");
    if (ok && (settings.version || settings.help)) {
        if (!settings.version) {
            print_usage();
        }
        return true;
    }
    JobBook *book = NULL;
    ok = ok && wishes_make_sense(&settings.wishes, &error) &&
         (settings.output == NULL || os_can_write_file(settings.output, &error)) &&
         (book = book_open(wishes_apis(&settings.wishes))) != NULL && measure(book, &settings, &error);
    if (error.cause != CAUSE_NONE) {
        printf("Error: %s\n", clean_name(error.text).text);
    }
    if (book != NULL) {
        book_close(book);
    }
    return ok;
}
