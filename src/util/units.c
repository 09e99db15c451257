#include "util/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    double scale;
} QuantityUnit;

static const QuantityUnit size_units[] = {{"B", 1},       {"byte", 1},     {"bytes", 1}, {"K", 0x1p10},
                                          {"Ki", 0x1p10}, {"KiB", 0x1p10}, {"KB", 1e3},  {"M", 0x1p20},
                                          {"Mi", 0x1p20}, {"MiB", 0x1p20}, {"MB", 1e6},  {"G", 0x1p30},
                                          {"Gi", 0x1p30}, {"GiB", 0x1p30}, {"GB", 1e9},  {"T", 0x1p40},
                                          {"Ti", 0x1p40}, {"TiB", 0x1p40}, {"TB", 1e12}, {NULL, 0}};

static const QuantityUnit time_units[] = {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1},    {"sec", 1},
                                          {"m", 60},    {"min", 60},  {"h", 3600}, {NULL, 0}};

#define TIME_MAX_SECONDS (30 * 86400.0)

static double unit_scale(const QuantityUnit *units, const char *name, size_t length) {
    for (const QuantityUnit *unit = units; unit->name != NULL; unit++) {
        if (strlen(unit->name) == length && strncasecmp(unit->name, name, length) == 0) {
            return unit->scale;
        }
    }
    return NAN;
}

/* Parses a decimal number, optionally followed by one of `units`. Returns NAN for anything else. */
static double parse_quantity(const char *text, const QuantityUnit *units, double bare_unit) {
    text += strspn(text, " \t");
    char *end = NULL;
    const double number = strtod(text, &end);
    if (end == text || strspn(text, "0123456789.eE+-") < (size_t)(end - text)) {
        return NAN;
    }
    const char *const unit = end + strspn(end, " \t");
    size_t length = strlen(unit);
    while (length > 0 && isspace((unsigned char)unit[length - 1])) {
        length--;
    }
    return number * (length == 0 ? bare_unit : unit_scale(units, unit, length));
}

bool parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes, Error *error) {
    const double size = parse_quantity(text, size_units, (double)bare_unit);
    if (!(size >= 1 && size <= (double)SIZE_MAX_BYTES)) {
        return FAIL(error, CAUSE_INVALID,
                    "expected a size from 1 byte to 1024 TiB, such as 64MiB, 64M, 64MB or 1e6");
    }
    if (size < KIB && fabs(size - round(size)) > 1e-6) {
        return FAIL(error, CAUSE_INVALID, "expected a whole number of bytes, or a unit, such as 1.5GiB");
    }
    *bytes = (uint64_t)llround(size);
    return true;
}

bool parse_time(const char *text, double bare_unit, double *seconds, Error *error) {
    const double time = parse_quantity(text, time_units, bare_unit);
    if (!(time > 0 && time <= TIME_MAX_SECONDS)) {
        return FAIL(error, CAUSE_INVALID,
                    "expected a time above zero and up to 720h, such as 500ms, 2s or 1min");
    }
    *seconds = time;
    return true;
}

bool is_unit(const char *text) {
    return !isnan(unit_scale(size_units, text, strlen(text))) ||
           !isnan(unit_scale(time_units, text, strlen(text)));
}

Label format_size(uint64_t bytes) {
    static const struct {
        const char *binary, *decimal;
    } names[] = {{"B", "B"}, {"KiB", "KB"}, {"MiB", "MB"}, {"GiB", "GB"}, {"TiB", "TB"}};
    const uint64_t widest = 9999;
    uint64_t binary = 1;
    uint64_t decimal = 1;
    size_t step = 0;
    Label exact = {{0}};
    for (;; step++, binary *= KIB, decimal *= 1000) {
        if (bytes % binary == 0 && bytes / binary <= widest && (bytes > 0 || step == 0)) {
            exact = label("%" PRIu64 " %s", bytes / binary, names[step].binary);
        } else if (bytes % decimal == 0 && bytes / decimal <= widest && bytes > 0) {
            exact = label("%" PRIu64 " %s", bytes / decimal, names[step].decimal);
        }
        if (step + 1 == COUNT_OF(names) || bytes < decimal * 1000) {
            break;
        }
    }
    const double rounded = (double)bytes / (double)binary;
    return exact.text[0] != '\0'
               ? exact
               : label("%.*f %s", rounded < 9.995 ? 2 : rounded < 99.95, rounded, names[step].binary);
}

/* From here on, three figures round up to the next unit. */
#define ROUNDS_TO_ONE 0.9995

Label format_time(double seconds) {
    static const QuantityUnit units[] = {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}};
    size_t step = 0;
    while (step + 1 < COUNT_OF(units) && seconds < units[step].scale * ROUNDS_TO_ONE) {
        step++;
    }
    const double value = seconds / units[step].scale;
    return label(value < 1000 - 0.5 ? "%.3g %s" : "%.0f %s", value, units[step].name);
}

double seconds_since_1970(const char *text) {
    long parts[6];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *end = NULL;
        parts[i] = isdigit((unsigned char)text[0]) ? strtol(text, &end, 10) : -1;
        if (parts[i] < 0 || parts[i] > 9999) {
            return NAN;
        }
        text = end + (*end != '\0');
    }
    /* With years that start in March, leap days come last. */
    const long year = parts[0] - (parts[1] < 3);
    const long days = 365 * year + year / 4 - year / 100 + year / 400 +
                      (153 * ((parts[1] + 9) % 12) + 2) / 5 + parts[2] - 719469;
    return (double)days * 86400 + (double)(parts[3] * 3600 + parts[4] * 60 + parts[5]);
}
