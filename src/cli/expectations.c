/* Parsers for the options that tell `check` what to expect, require and ignore. */
#include "cli/options.h"

#include "health/judge.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool has_room(size_t count, Error *error) {
    return count < REQUEST_ITEMS_MAX ||
           FAIL(error, CAUSE_INVALID, "expected at most %d entries", REQUEST_ITEMS_MAX);
}

static bool names_gpu(const char *text, Error *error) {
    Selector selector;
    return (selector_parse(text, &selector, error) && selector.kind != SELECT_HOST) ||
           FAIL(error, CAUSE_INVALID,
                "'%s' names no GPU; expected gpu0 or 0, cuda:0, vulkan:0, a PCI address or a UUID",
                excerpt(text).text);
}

static bool parse_link(const char *text, PcieLink *link, Error *error) {
    char *end = NULL;
    const unsigned long generation = strncasecmp(text, "gen", 3) == 0 ? strtoul(text + 3, &end, 10) : 0;
    const char *const lanes = generation > 0 ? end + strspn(end, " ") : "";
    const unsigned long width = tolower((unsigned char)lanes[0]) == 'x' ? strtoul(lanes + 1, &end, 10) : 0;
    if (width == 0 || width > 32 || (width & (width - 1)) != 0 || generation > 7 || *end != '\0') {
        return FAIL(error, CAUSE_INVALID,
                    "expected a generation from 1 to 7 and a width, such as gen5x16 or gpu1=gen3x1");
    }
    *link = (PcieLink){(uint32_t)generation, (uint32_t)width};
    return true;
}

bool value_link(OptionValue value, Error *error) {
    CheckRequest *const request = value.field;
    char *const equals = strchr(value.text, '=');
    if (equals == NULL) {
        return parse_link(value.text, &request->link, error);
    }
    *equals = '\0';
    PcieLink link;
    if (!names_gpu(value.text, error) || !parse_link(equals + 1, &link, error) ||
        !has_room(request->device_link_count, error)) {
        return false;
    }
    *APPEND(request->device_links, request->device_link_count) = (DeviceLink){text_copy(value.text), link};
    return true;
}

bool value_nics(OptionValue value, Error *error) {
    char *end = NULL;
    const unsigned long ports = isdigit((unsigned char)value.text[0]) ? strtoul(value.text, &end, 10) : 0;
    const bool has_rate = ports > 0 && tolower((unsigned char)*end) == 'x' && isdigit((unsigned char)end[1]);
    const double rate = has_rate ? strtod(end + 1, &end) : NAN;
    const char *const unit = ports > 0 ? end + strspn(end, " ") : "";
    const bool is_gigabits =
        unit[0] == '\0' || (has_rate && (strcmp(unit, "G") == 0 || strcmp(unit, "Gb/s") == 0));
    if (ports == 0 || ports > NIC_MAX || !is_gigabits || rate < 1 || rate > GIGA) {
        return FAIL(error, CAUSE_INVALID,
                    "expected a number of ports, x and their rate in Gb/s, such as 8x400");
    }
    *(ExpectedNics *)value.field = (ExpectedNics){(uint32_t)ports, rate};
    return true;
}

bool value_floors(OptionValue value, Error *error) {
    char *const equals = strchr(value.text, '=');
    char *end = NULL;
    const double rate = equals != NULL ? strtod(equals + 1, &end) : 0;
    if (!(rate > 0 && rate < GIGA) || (*end != '\0' && strcasecmp(end + strspn(end, " "), "GB/s") != 0)) {
        return FAIL(error, CAUSE_INVALID, "expected a path, = and a rate in GB/s, such as host-to-gpu=48");
    }
    *equals = '\0';
    uint32_t path = 0;
    if (!value_choice((OptionValue){value.option, value.text, &path}, error)) {
        return false;
    }
    ((Floors *)value.field)->of[PATH_TO_GPU + path] = rate;
    return true;
}

bool value_required(OptionValue value, Error *error) {
    CheckRequest *const request = value.field;
    const Label name = lower_case(excerpt(value.text));
    if (!is_check_name(name.text)) {
        error_set(error, CAUSE_INVALID, "expected one of");
        for (size_t i = 0; check_name(i) != NULL; i++) {
            TEXT_APPEND(error->text, "%s %s", i > 0 ? "," : "", check_name(i));
        }
        return false;
    }
    if (!has_room(request->required_count, error)) {
        return false;
    }
    *APPEND(request->required, request->required_count) = text_copy(name.text);
    return true;
}

bool value_ignored(OptionValue value, Error *error) {
    CheckRequest *const request = value.field;
    const char *const device = value.text + strcspn(value.text, ":");
    const Label code = lower_case(label("%.*s", (int)(device - value.text), value.text));
    if (finding_code_named(code.text) == FINDING_UNKNOWN) {
        return FAIL(error, CAUSE_INVALID, "no finding has the code '%s'; busmeter explain lists them",
                    code.text);
    }
    const bool names_nic = text_after(code.text, "nic-") != NULL && strlen(device) > 1;
    if ((device[0] != '\0' && !names_nic && !names_gpu(device + 1, error)) ||
        !has_room(request->ignored_count, error)) {
        return false;
    }
    *APPEND(request->ignored, request->ignored_count) = text_format("%s%s", code.text, device);
    return true;
}
