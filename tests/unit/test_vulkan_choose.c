/* Queues, memory types and timestamps, on tables shaped like those of real cards. */
#include "backend/vulkan/choose.h"
#include "unit.h"

enum {
    COPIES = VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT,
    COMPUTES = COPIES | VK_QUEUE_COMPUTE_BIT,
    DRAWS = COMPUTES | VK_QUEUE_GRAPHICS_BIT,
    /* By number, since older headers lack them. */
    DECODES = 0x20,
    ENCODES = 0x40,
    TRACKS_MOTION = 0x100,

    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    MAPPED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = MAPPED | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    AMD_UNCACHED = VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD
};

#define FAMILY(flags, queues, bits)                                                                          \
    { .queueFlags = (flags), .queueCount = (queues), .timestampValidBits = (bits) }
#define PLAN(families) plan_queues(families, COUNT_OF(families), 2)

static const VkQueueFamilyProperties h200_queues[] = {
    FAMILY(DRAWS, 16, 64), FAMILY(COPIES, 2, 64), FAMILY(COMPUTES, 8, 64), FAMILY(COPIES | DECODES, 7, 32),
    FAMILY(COPIES | TRACKS_MOTION, 1, 64)};
static const VkQueueFamilyProperties radeon_queues[] = {FAMILY(DRAWS, 1, 64), FAMILY(COMPUTES, 4, 64),
                                                        FAMILY(DECODES, 1, 0),
                                                        FAMILY(VK_QUEUE_SPARSE_BINDING_BIT, 1, 64)};
static const VkQueueFamilyProperties intel_queues[] = {FAMILY(DRAWS | VK_QUEUE_PROTECTED_BIT, 1, 36)};
static const VkQueueFamilyProperties lavapipe_queues[] = {
    FAMILY(DRAWS & ~VK_QUEUE_SPARSE_BINDING_BIT, 1, 64)};

static const VkPhysicalDeviceMemoryProperties h200 = {
    5,
    {{0, 1}, {LOCAL, 0}, {MAPPED, 1}, {CACHED, 1}, {LOCAL | MAPPED, 0}},
    2,
    {{140 * GIB, 1}, {96 * GIB, 0}}};
/* Without a resizable BAR: heap 2 is the small window that the CPU can see. */
static const VkPhysicalDeviceMemoryProperties radeon = {6,
                                                        {{LOCAL | AMD_UNCACHED, 0},
                                                         {LOCAL | MAPPED, 2},
                                                         {LOCAL, 0},
                                                         {MAPPED, 1},
                                                         {CACHED | AMD_UNCACHED, 1},
                                                         {CACHED, 1}},
                                                        3,
                                                        {{16 * GIB, 1}, {32 * GIB, 0}, {256 * MIB, 1}}};
static const VkPhysicalDeviceMemoryProperties intel = {
    3, {{LOCAL, 0}, {LOCAL | MAPPED, 0}, {LOCAL | CACHED, 0}}, 1, {{12 * GIB, 1}}};
static const VkPhysicalDeviceMemoryProperties lavapipe = {1, {{LOCAL | CACHED, 0}}, 1, {{2 * GIB, 1}}};

static int32_t family_for(QueuePlan plan, QueueWork work, uint32_t rank) {
    QueueChoice choice;
    return choose_queue(&plan, work, rank, &choice) ? plan.family[choice.kind] : NONE_FITS;
}

static int32_t type_for(const VkPhysicalDeviceMemoryProperties *memory, MemoryUse use, bool unified) {
    return choose_memory_type(memory, UINT32_MAX, use, unified);
}

TEST(only_copies_over_a_link_use_the_transfer_queue) {
    assert_int_equal(family_for(PLAN(h200_queues), WORK_LINK_COPY, 0), 1);
    assert_int_equal(family_for(PLAN(h200_queues), WORK_LOCAL_COPY, 0), 2);
    assert_int_equal(family_for(PLAN(h200_queues), WORK_SHADER, 0), 2);
    assert_int_equal(PLAN(h200_queues).family[QUEUE_GRAPHICS], NONE_FITS);
}

TEST(further_queues_are_distinct_until_they_run_out) {
    const QueuePlan plan = PLAN(h200_queues);
    QueueChoice choice;
    for (uint32_t rank = 0; rank < 4; rank++) {
        assert_true(choose_queue(&plan, WORK_LINK_COPY, rank, &choice));
        assert_int_equal(choice.kind, rank < 2 ? QUEUE_TRANSFER : QUEUE_COMPUTE);
        assert_int_equal(choice.index, rank % 2);
    }
    assert_false(choose_queue(&plan, WORK_LINK_COPY, 4, &choice));
}

TEST(video_and_optical_flow_families_never_copy) {
    const VkQueueFamilyProperties families[] = {FAMILY(COPIES | DECODES, 7, 32),
                                                FAMILY(COPIES | ENCODES, 2, 64),
                                                FAMILY(COPIES | TRACKS_MOTION, 1, 64), FAMILY(DRAWS, 16, 64)};
    assert_int_equal(family_for(PLAN(families), WORK_LINK_COPY, 0), 3);
}

TEST(without_a_transfer_family_the_next_best_copies) {
    assert_int_equal(family_for(PLAN(radeon_queues), WORK_LINK_COPY, 0), 1);
    for (QueueWork work = WORK_LINK_COPY; work <= WORK_SHADER; work++) {
        assert_int_equal(family_for(PLAN(intel_queues), work, 0), 0);
        assert_int_equal(family_for(PLAN(lavapipe_queues), work, 0), 0);
        assert_int_equal(family_for(PLAN(lavapipe_queues), work, 1), NONE_FITS);
    }
    assert_int_equal(PLAN(intel_queues).timestamp_bits[QUEUE_GRAPHICS], 36);
}

TEST(a_queue_with_a_clock_comes_first) {
    const VkQueueFamilyProperties families[] = {FAMILY(COPIES, 1, 0), FAMILY(DRAWS, 1, 64)};
    assert_int_equal(family_for(PLAN(families), WORK_LINK_COPY, 0), 1);
    assert_int_equal(family_for(PLAN(families), WORK_LINK_COPY, 1), 0);
}

TEST(a_card_keeps_host_and_device_buffers_on_their_own_sides) {
    assert_int_equal(type_for(&h200, USE_DEVICE, false), 1);
    assert_int_equal(type_for(&h200, USE_HOST, false), 3);
    assert_int_equal(type_for(&h200, USE_HOST_UNCACHED, false), 2);
    assert_int_equal(type_for(&radeon, USE_DEVICE, false), 2);
    assert_int_equal(type_for(&radeon, USE_HOST, false), 5);
    assert_int_equal(type_for(&radeon, USE_HOST_UNCACHED, false), 3);
}

TEST(unified_memory_serves_both_sides) {
    assert_int_equal(type_for(&intel, USE_DEVICE, true), 0);
    assert_int_equal(type_for(&intel, USE_HOST, true), 2);
    assert_int_equal(type_for(&intel, USE_HOST_UNCACHED, true), 1);
    assert_int_equal(type_for(&lavapipe, USE_DEVICE, true), 0);
    assert_int_equal(type_for(&lavapipe, USE_HOST, true), 0);
    assert_int_equal(type_for(&lavapipe, USE_HOST_UNCACHED, true), NONE_FITS);
}

TEST(only_types_that_the_buffer_allows_are_chosen) {
    assert_int_equal(choose_memory_type(&h200, ~BIT(3), USE_HOST, false), 2);
    assert_int_equal(choose_memory_type(&h200, ~BIT(1), USE_DEVICE, false), 4);
    assert_int_equal(choose_memory_type(&h200, BIT(0) | BIT(1) | BIT(4), USE_HOST, false), NONE_FITS);
}

TEST(ticks_count_periods) {
    assert_close(timestamp_seconds(500, 1500, 64, 1, 1), 1e-6);
    assert_close(timestamp_seconds(500, 1500, 64, 40, 1), 40e-6);
    assert_close(timestamp_seconds(UINT64_MAX - 9, 10, 64, 1, 1), 20e-9);
}

TEST(short_counters_wrap) {
    const uint64_t lap = UINT64_C(1) << 32;
    assert_close(timestamp_seconds(lap - 100, 900, 32, 1, 0.01), 1e-6);
    assert_close(timestamp_seconds(16 * lap - 100, 900, 36, 52.5F, 0.01), 52.5e-6);
    /* Nine seconds on the host's clock hold two whole laps of 4.29 s. */
    assert_close(timestamp_seconds(0, 1000, 32, 1, 9), (double)(2 * lap + 1000) * 1e-9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_copies_over_a_link_use_the_transfer_queue),
        cmocka_unit_test(further_queues_are_distinct_until_they_run_out),
        cmocka_unit_test(video_and_optical_flow_families_never_copy),
        cmocka_unit_test(without_a_transfer_family_the_next_best_copies),
        cmocka_unit_test(a_queue_with_a_clock_comes_first),
        cmocka_unit_test(a_card_keeps_host_and_device_buffers_on_their_own_sides),
        cmocka_unit_test(unified_memory_serves_both_sides),
        cmocka_unit_test(only_types_that_the_buffer_allows_are_chosen),
        cmocka_unit_test(ticks_count_periods),
        cmocka_unit_test(short_counters_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
