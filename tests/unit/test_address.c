#include "bench/latency/net/address.h"
#include "unit.h"

#include <string.h>

typedef bool (*Parser)(const char *text, Address *address, Error *error);

static AddressText understood(Parser parse, const char *text) {
    Address address;
    Error error;
    return parse(text, &address, &error) ? address_text(address.host, address.port)
                                         : (AddressText){"refused"};
}

static void check(Parser parse, const char *text, const char *expected) {
    const AddressText found = understood(parse, text);
    assert_string_equal(found.text, expected);
}

TEST(a_server_has_a_default_port) {
    check(address_parse_server, "node2", "node2:7337");
    check(address_parse_server, "2nd_node-b.example.:1", "2nd_node-b.example.:1");
    check(address_parse_server, "192.0.2.7:65535", "192.0.2.7:65535");
    check(address_parse_server, "[::1]", "[::1]:7337");
    check(address_parse_server, "[fe80::1%ib0]:80", "[fe80::1%ib0]:80");
}

TEST(a_listener_has_a_default_host) {
    check(address_parse_listener, "0", "127.0.0.1:0");
    check(address_parse_listener, "0.0.0.0:7337", "0.0.0.0:7337");
    check(address_parse_listener, "[::]:9", "[::]:9");
    check(address_parse_listener, "node2", "refused");
    check(address_parse_listener, "65536", "refused");
}

TEST(what_is_malformed_is_refused) {
    static const char *const texts[] = {
        "",      ":80",   "a:",     "a:65536", "a:-1",     "a:+1",      "a:http", "a:18446744073709551617",
        "::1",   "[::1",  "[::1]1", "[]:1",    "[::g]:1",  "[::1%]:1",  "[a]:1",  "[192.0.2.7]:1",
        "a b:1", "a,b:1", "-a:1",   "a..b:1",  "http://a", "[::1]:1:2", "[",      "a:1 "};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        check(address_parse_server, texts[i], "refused");
        check(address_parse_listener, texts[i], "refused");
    }
    check(address_parse_server, "a:0", "refused");
    char name[HOST_NAME_BYTES + 2] = {0};
    check(address_parse_server, memset(name, 'a', sizeof name - 1), "refused");
}

TEST(a_number_is_not_taken_for_some_other_host) {
    static const char *const texts[] = {"7337",  "10.1",        "010.0.0.1", "0x7f",
                                        "1.0X2", "192.0.2.256", "1.2.3.4.5"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        check(address_parse_server, texts[i], "refused");
    }
}

TEST(loopback_is_known_in_each_form) {
    assert_true(address_is_loopback("127.0.1.1") && address_is_loopback("::1") &&
                address_is_loopback("::ffff:127.0.0.1"));
    assert_false(address_is_loopback("192.0.2.127") || address_is_loopback("::10") ||
                 address_is_loopback("::ffff:192.0.2.7"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_server_has_a_default_port),
                                       cmocka_unit_test(a_listener_has_a_default_host),
                                       cmocka_unit_test(what_is_malformed_is_refused),
                                       cmocka_unit_test(a_number_is_not_taken_for_some_other_host),
                                       cmocka_unit_test(loopback_is_known_in_each_form)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
