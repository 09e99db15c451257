/* A list of hosts names the same hosts after it has been expanded and compressed. */
#include "fuzz.h"
#include "util/host_list.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *const text = input_text(data, size);
    TextList hosts = {0};
    TextList again = {0};
    Error error;
    if (accepted(host_list_expand(text, &hosts, &error), &error)) {
        char *const list = host_list_compress((const char **)hosts.items, hosts.count);
        REQUIRE(host_list_expand(list, &again, &error) && again.count == hosts.count);
        for (size_t i = 0; i < hosts.count; i++) {
            REQUIRE(strcmp(hosts.items[i], again.items[i]) == 0);
        }
        free(list);
    }
    text_list_free(&again);
    text_list_free(&hosts);
    free(text);
    return 0;
}
