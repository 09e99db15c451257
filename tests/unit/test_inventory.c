/* Joining the APIs' lists of devices. */
#include "inventory/inventory.h"
#include "unit.h"

#include <stdlib.h>
#include <unistd.h>

static DeviceList lists[SOURCE_COUNT];
static Report report;

static void clear_lists(void) {
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        record_free(&device_list_fields, &lists[source]);
        record_init(&device_list_fields, &lists[source]);
    }
}

static void add_nvlinks(Device *device, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        APPEND(device->links.nvlinks, device->links.nvlink_count)->index = i;
    }
}

static Device *list(Source source, const char *uuid, const char *luid, const char *pci) {
    Device *const device = device_list_add(&lists[source]);
    TEXT_SET(device->uuid, "%s", uuid);
    TEXT_SET(device->luid, "%s", luid);
    TEXT_SET(device->pci.text, "%s", pci);
    if (source != SOURCE_NVML) {
        device->ordinal.of[source] = (Ordinal)lists[source].device_count - 1;
    }
    return device;
}

/* Each device as its CUDA and Vulkan numbers, such as "c1v0 c0 v1". */
static void assert_merged(Cause cuda_trouble, const char *expected) {
    /* No sysfs, so that this machine's own cards play no part. */
    setenv("BUSMETER_SYSROOT", "/nonexistent", 1);
    report_free(&report);
    report_init(&report, "test");
    report.sources[API_CUDA].cause = cuda_trouble;
    inventory_merge(lists, &report);
    Label found = {{0}};
    for (size_t i = 0; i < report.device_count; i++) {
        const Ordinal *const index = report.devices[i].ordinal.of;
        TEXT_APPEND(found.text, "%s%s%s", i > 0 ? " " : "",
                    index[API_CUDA] != NO_ORDINAL ? label("c%d", index[API_CUDA]).text : "",
                    index[API_VULKAN] != NO_ORDINAL ? label("v%d", index[API_VULKAN]).text : "");
    }
    clear_lists();
    assert_string_equal(found.text, expected);
}

TEST(any_one_identifier_joins_two_sightings) {
    list(API_CUDA, "aa", "", "0000:01:00.0");
    list(API_CUDA, "bb", "l1", "0000:02:00.0");
    list(API_CUDA, "cc", "", "0000:03:00.0");
    list(API_VULKAN, "other", "", "0000:03:00.0");
    list(API_VULKAN, "aa", "l0", "")->vulkan_group = 1;
    list(API_VULKAN, "another", "l1", "");
    assert_merged(CAUSE_NONE, "c0v1 c1v2 c2v0");
    assert_string_equal(report.devices[0].luid, "l0");
    assert_int_equal(report.devices[0].vulkan_group, 1);
}

TEST(linked_nodes_share_a_luid_and_are_told_apart_by_their_masks) {
    list(API_CUDA, "aa", "l0", "0000:01:00.0")->luid_nodes = 2;
    list(API_CUDA, "bb", "l0", "0000:02:00.0")->luid_nodes = 1;
    list(API_D3D12, "", "l0", "")->luid_nodes = 1;
    list(API_D3D12, "", "l0", "")->luid_nodes = 2;
    assert_merged(CAUSE_NONE, "c0 c1");
    assert_int_equal(report.devices[0].ordinal.of[API_D3D12], 1);
    assert_int_equal(report.devices[1].ordinal.of[API_D3D12], 0);
}

TEST(missing_identifiers_are_not_equal) {
    list(API_CUDA, "aa", "", "");
    list(API_VULKAN, "bb", "", "");
    assert_merged(CAUSE_NONE, "v0 c0");
}

TEST(the_uuid_tells_slices_at_one_address_apart) {
    list(API_CUDA, "aa", "", "0000:01:00.0");
    list(API_CUDA, "bb", "", "0000:01:00.0");
    list(API_VULKAN, "bb", "", "0000:01:00.0");
    assert_merged(CAUSE_NONE, "c0 c1v0");
}

TEST(two_devices_of_one_api_stay_two) {
    list(API_CUDA, "aa", "", "0000:01:00.0");
    list(API_VULKAN, "aa", "", "0000:01:00.0");
    list(API_VULKAN, "aa", "", "0000:02:00.0");
    assert_merged(CAUSE_NONE, "c0v0 v1");
}

TEST(the_order_is_by_address_with_software_last) {
    list(API_VULKAN, "aa", "", "")->software = true;
    list(API_VULKAN, "bb", "", "");
    list(API_VULKAN, "cc", "", "10000:01:00.0");
    list(API_VULKAN, "dd", "", "c000:01:00.0");
    list(API_VULKAN, "ee", "", "0000:a1:00.0");
    list(API_VULKAN, "ff", "", "0000:18:00.0");
    assert_merged(CAUSE_NONE, "v5 v4 v3 v2 v1 v0");
}

TEST(nvml_lends_links_but_adds_no_gpu_that_cuda_hides) {
    list(API_CUDA, "bb", "", "0000:02:00.0");
    add_nvlinks(list(SOURCE_NVML, "aa", "", "0000:01:00.0"), 4);
    add_nvlinks(list(SOURCE_NVML, "bb", "", "0000:02:00.0"), 18);
    assert_merged(CAUSE_NONE, "c0");
    assert_int_equal(report.devices[0].links.nvlink_count, 18);
}

TEST(nvml_speaks_for_a_broken_cuda) {
    list(SOURCE_NVML, "aa", "", "0000:01:00.0");
    assert_merged(CAUSE_FAILED, "");
    assert_int_equal(report.device_count, 1);
}

TEST(peers_follow_their_devices_into_the_final_order) {
    list(API_CUDA, "aa", "", "0000:03:00.0")->peers[API_CUDA][1] = true;
    list(API_CUDA, "bb", "", "0000:01:00.0");
    list(API_VULKAN, "cc", "", "0000:02:00.0")->peers[API_VULKAN][1] = true;
    list(API_VULKAN, "aa", "", "0000:03:00.0")->peers[API_VULKAN][0] = true;
    assert_merged(CAUSE_NONE, "c1 v0 c0v1");
    Label found = {{0}};
    for (Api api = 0; api < API_COUNT; api++) {
        FOR_EACH_DEVICE(device, &report) {
            for (size_t peer = 0; peer < DEVICE_MAX; peer++) {
                if (device->peers[api][peer]) {
                    TEXT_APPEND(found.text, "%s %u>%zu;", api_names[api], device->id.index, peer);
                }
            }
        }
    }
    assert_string_equal(found.text, "cuda 2>0;vulkan 1>2;vulkan 2>1;");
}

TEST(one_source_does_not_erase_the_host_facts_of_another) {
    lists[SOURCE_NVML].host.confidential = true;
    *APPEND(lists[SOURCE_NVML].host.lost_gpus, lists[SOURCE_NVML].host.lost_gpu_count) = 0;
    lists[SOURCE_SENSORS].host.sensors_state = FACT_KNOWN;
    report_free(&report);
    report_init(&report, "test");
    text_assign(&report.host.name, "node7");
    inventory_merge(lists, &report);
    clear_lists();
    assert_string_equal(report.host.name, "node7");
    assert_true(report.host.confidential);
    assert_int_equal(report.host.lost_gpu_count, 1);
    assert_int_equal(report.host.sensors_state, FACT_KNOWN);
}

/* What the merge writes to standard error. */
static Label merge_complaints(void) {
    FILE *const log = tmpfile();
    const int terminal = dup(STDERR_FILENO);
    dup2(fileno(log), STDERR_FILENO);
    report_free(&report);
    report_init(&report, "test");
    inventory_merge(lists, &report);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
    clear_lists();
    Label text = {{0}};
    assert_true(pread(fileno(log), text.text, sizeof text.text - 1, 0) >= 0);
    fclose(log);
    return text;
}

static void list_full_cuda(void) {
    for (uint32_t i = 0; i < DEVICE_MAX; i++) {
        list(API_CUDA, label("%u", i).text, "", "");
    }
}

TEST(devices_that_do_not_fit_are_counted_in_a_message) {
    list_full_cuda();
    list(API_VULKAN, "7", "", "");
    assert_string_equal(merge_complaints().text, "");

    list_full_cuda();
    list(API_VULKAN, "7", "", "");
    list(API_VULKAN, "new", "", "");
    lists[API_VULKAN].left_out = 2;
    assert_string_equal(merge_complaints().text,
                        "busmeter: leaving out 3 of Vulkan's devices, since a report holds at most 128\n");
    assert_int_equal(report.device_count, DEVICE_MAX);
}

int main(void) {
    clear_lists();
    report_init(&report, "test");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_identifier_joins_two_sightings),
        cmocka_unit_test(linked_nodes_share_a_luid_and_are_told_apart_by_their_masks),
        cmocka_unit_test(missing_identifiers_are_not_equal),
        cmocka_unit_test(the_uuid_tells_slices_at_one_address_apart),
        cmocka_unit_test(two_devices_of_one_api_stay_two),
        cmocka_unit_test(the_order_is_by_address_with_software_last),
        cmocka_unit_test(nvml_lends_links_but_adds_no_gpu_that_cuda_hides),
        cmocka_unit_test(nvml_speaks_for_a_broken_cuda),
        cmocka_unit_test(devices_that_do_not_fit_are_counted_in_a_message),
        cmocka_unit_test(peers_follow_their_devices_into_the_final_order),
        cmocka_unit_test(one_source_does_not_erase_the_host_facts_of_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
