/* Choosing the grids of kernels that read and write host memory at once. */
#include "bench/transfer/balance.h"
#include "unit.h"

static Buffer on_host = {.place.on_host = true};
static Buffer on_gpu;

static Transfer copy(Buffer *from, Buffer *to) {
    return (Transfer){.method = METHOD_KERNEL, .source = {from, 0}, .destination = {to, 0}};
}

/* Makes trial number `quickest` the quickest, and returns how many there were. */
static uint32_t run_trials(Transfer *transfers, uint32_t count, uint32_t quickest) {
    Balance balance = {0};
    while (balance_apply(&balance, transfers, count)) {
        balance_record(&balance, balance.tried == quickest ? 1 : 2);
    }
    return balance.tried;
}

TEST(one_kernel_between_host_buffers_keeps_the_quicker_of_two_grids) {
    Transfer transfer = copy(&on_host, &on_host);
    assert_int_equal(run_trials(&transfer, 1, 1), 2);
    assert_int_not_equal(transfer.thread_limit, 0);
    run_trials(&transfer, 1, 0);
    assert_int_equal(transfer.thread_limit, 0);
}

TEST(of_two_kernels_the_reader_gets_more_threads) {
    Transfer transfers[] = {copy(&on_host, &on_gpu), copy(&on_gpu, &on_host)};
    assert_true(run_trials(transfers, 2, 2) > 2);
    assert_in_range(transfers[1].thread_limit, 1, transfers[0].thread_limit - 1);
}

TEST(copies_one_way_by_an_engine_or_by_the_cpu_have_no_trials) {
    Transfer transfers[] = {copy(&on_host, &on_gpu), copy(&on_host, &on_host), copy(&on_host, &on_host)};
    transfers[1].method = METHOD_ENGINE;
    transfers[2].device = NO_ORDINAL;
    FOR_EACH(transfer, transfers, COUNT_OF(transfers)) {
        assert_int_equal(run_trials(transfer, 1, 0), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_kernel_between_host_buffers_keeps_the_quicker_of_two_grids),
        cmocka_unit_test(of_two_kernels_the_reader_gets_more_threads),
        cmocka_unit_test(copies_one_way_by_an_engine_or_by_the_cpu_have_no_trials),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
