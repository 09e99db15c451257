/* Which devices get measured. */
#include "bench/common/run_request.h"
#include "unit.h"

#include <stdlib.h>

/* A letter for each device: C is seen by CUDA and Vulkan, N is NVIDIA's but seen by Vulkan alone, A is
 * another vendor's, S is software. Each is a Vulkan group. The answer has a dash for each device that is left
 * out. */
static Label selection(const char *machine, const char *device_name, int32_t group) {
    Report report;
    report_init(&report, "test");
    report.sources[API_CUDA].tried = true;
    for (int32_t i = 0; machine[i] != '\0'; i++) {
        Device *const device = report_add_device(&report);
        device->ordinal.of[API_VULKAN] = device->vulkan_group = i;
        device->ordinal.of[API_CUDA] = machine[i] == 'C' ? i : NO_ORDINAL;
        device->nvidia = machine[i] == 'C' || machine[i] == 'N';
        device->software = machine[i] == 'S';
    }
    Selector selector;
    RunRequest request = {.vulkan_group = group, .dxgi_adapter = NO_GROUP};
    if (device_name != NULL) {
        assert_true(selector_parse(device_name, &selector, &(Error){0}));
        request.devices = (Selectors){&selector, 1};
    }
    request_select_devices(&request, &report);
    Label answer = {{0}};
    for (size_t i = 0; i < report.device_count; i++) {
        TEXT_APPEND(answer.text, "%c", report.devices[i].selected ? machine[i] : '-');
    }
    TEXT_APPEND(answer.text, "%s", report.finding_count > 0 ? " with a finding" : "");
    report_free(&report);
    return answer;
}

TEST(every_gpu_of_every_group_is_the_default) {
    unsetenv("CUDA_VISIBLE_DEVICES");
    assert_string_equal(selection("CNA", NULL, NO_GROUP).text, "CNA");
}

TEST(software_is_measured_only_when_alone_or_named) {
    assert_string_equal(selection("AS", NULL, NO_GROUP).text, "A-");
    assert_string_equal(selection("SS", NULL, NO_GROUP).text, "SS");
    assert_string_equal(selection("AS", "vulkan:1", NO_GROUP).text, "-S");
}

TEST(a_gpu_hidden_from_cuda_is_measured_only_when_named) {
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    assert_string_equal(selection("CNAS", NULL, NO_GROUP).text, "C-A-");
    assert_string_equal(selection("CNAS", "1", NO_GROUP).text, "-N--");
}

TEST(a_group_selects_its_members) {
    assert_string_equal(selection("CCA", NULL, 1).text, "-C-");
}

TEST(a_name_that_matches_nothing_selects_nothing) {
    assert_string_equal(selection("CA", "cuda:1", NO_GROUP).text, "-- with a finding");
    assert_string_equal(selection("CA", NULL, 2).text, "-- with a finding");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_gpu_of_every_group_is_the_default),
        cmocka_unit_test(software_is_measured_only_when_alone_or_named),
        cmocka_unit_test(a_gpu_hidden_from_cuda_is_measured_only_when_named),
        cmocka_unit_test(a_group_selects_its_members),
        cmocka_unit_test(a_name_that_matches_nothing_selects_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
