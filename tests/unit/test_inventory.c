/* Joining the APIs' lists of devices. */
#include "inventory/inventory.h"
#include "unit.h"

#include <stdlib.h>

static DeviceList listings[SOURCE_COUNT];
static Report report;

static Device *list(Source source, const char *uuid, const char *luid, const char *pci) {
    Device *const device = device_list_add(&listings[source]);
    TEXT_SET(device->uuid, "%s", uuid);
    TEXT_SET(device->luid, "%s", luid);
    TEXT_SET(device->pci.text, "%s", pci);
    if (source != SOURCE_NVML) {
        device->index[source] = (int32_t)listings[source].device_count - 1;
    }
    return device;
}

/* Each device as its CUDA and Vulkan numbers, such as "c1v0 c0 v1". */
static void assert_merged(Cause cuda_trouble, const char *expected) {
    /* No sysfs, so that this machine's own cards play no part. */
    setenv("BUSMETER_SYSROOT", "/nonexistent", 1);
    report_free(&report);
    report_init(&report, "test");
    report.sources[API_CUDA].error.cause = cuda_trouble;
    inventory_merge(listings, &report);
    Label found = {{0}};
    for (size_t i = 0; i < report.device_count; i++) {
        const int32_t *const index = report.devices[i].index;
        TEXT_APPEND(found.text, "%s%s%s", i > 0 ? " " : "",
                    index[API_CUDA] != NOT_LISTED ? label("c%d", index[API_CUDA]).text : "",
                    index[API_VULKAN] != NOT_LISTED ? label("v%d", index[API_VULKAN]).text : "");
    }
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        device_list_free(&listings[source]);
    }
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
    assert_int_equal(report.devices[0].index[API_D3D12], 1);
    assert_int_equal(report.devices[1].index[API_D3D12], 0);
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
    list(SOURCE_NVML, "aa", "", "0000:01:00.0")->links.nvlink_count = 4;
    list(SOURCE_NVML, "bb", "", "0000:02:00.0")->links.nvlink_count = 18;
    assert_merged(CAUSE_NONE, "c0");
    assert_int_equal(report.devices[0].links.nvlink_count, 18);
}

TEST(nvml_speaks_for_a_broken_cuda) {
    list(SOURCE_NVML, "aa", "", "0000:01:00.0");
    assert_merged(CAUSE_FAILED, "");
    assert_int_equal(report.device_count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_identifier_joins_two_sightings),
        cmocka_unit_test(linked_nodes_share_a_luid_and_are_told_apart_by_their_masks),
        cmocka_unit_test(missing_identifiers_are_not_equal),
        cmocka_unit_test(the_uuid_tells_slices_at_one_address_apart),
        cmocka_unit_test(two_devices_of_one_api_stay_two),
        cmocka_unit_test(the_order_is_by_address_with_software_last),
        cmocka_unit_test(nvml_lends_links_but_adds_no_gpu_that_cuda_hides),
        cmocka_unit_test(nvml_speaks_for_a_broken_cuda),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
