#include "render/ladder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* More than any machine has, and few enough that a damaged report cannot ask for gigabytes. */
#define CORES_MAX 1024

const char ladder_credit[] =
    "eshelman's \"HPC-oriented Latency Numbers Every Programmer Should Know\", for hardware of 2016";

static int compare_medians(const void *a, const void *b) {
    const Reading *const left = *(const Reading *const *)a;
    const Reading *const right = *(const Reading *const *)b;
    if (left->summary.median != right->summary.median) {
        return left->summary.median < right->summary.median ? -1 : 1;
    }
    return left < right ? -1 : left > right;
}

Readings ladder_rungs(const Report *report) {
    Readings rungs = {allocate(report->reading_count, sizeof(const Reading *)), 0};
    for (size_t i = 0; i < report->reading_count; i++) {
        if (reading_is_on_ladder(&report->readings[i]) && reading_is_ok(&report->readings[i])) {
            rungs.readings[rungs.count++] = &report->readings[i];
        }
    }
    qsort(rungs.readings, rungs.count, sizeof(const Reading *), compare_medians);
    return rungs;
}

Readings ladder_curve(const Report *report, End device) {
    Readings points = {allocate(report->reading_count, sizeof(const Reading *)), 0};
    for (const Reading *reading = report->readings; reading < report->readings + report->reading_count;
         reading++) {
        if (reading_is_on_curve(reading) && reading->device == device && reading_is_ok(reading)) {
            points.readings[points.count++] = reading;
        }
    }
    return points;
}

Label ladder_name(const Report *report, const Reading *reading) {
    for (size_t i = 0; i < report->reading_count && reading->device != HOST; i++) {
        if (report->readings[i].device != HOST && report->readings[i].device != reading->device) {
            return label("%s %s", reading->name, end_name(reading->device).text);
        }
    }
    return label("%s", reading->name);
}

static void add_phrase(ReadingTitle *text, const char *separator, const char *phrase) {
    if (phrase[0] != '\0') {
        TEXT_APPEND(text->text, "%s%s", text->text[0] != '\0' ? separator : "", phrase);
    }
}

ReadingTitle ladder_marks(const Reading *reading) {
    ReadingTitle marks = {{0}};
    add_phrase(&marks, ", ", reading->derived ? "derived" : "");
    add_phrase(&marks, ", ", json_is_true(json_object_get(reading->facts, "cached")) ? "cached" : "");
    add_phrase(&marks, ", ", json_is_true(json_object_get(reading->facts, "loopback")) ? "loopback" : "");
    add_phrase(&marks, ", ", reading_text(reading, "target"));
    return marks;
}

ReadingTitle ladder_description(const Reading *reading) {
    ReadingTitle text = {{0}};
    add_phrase(&text, "", reading_text(reading, "title"));
    add_phrase(&text, ": ", reading_text(reading, "detail"));
    if (reading_text(reading, "quoted_also")[0] != '\0') {
        TEXT_APPEND(text.text, ". Quoted: %s", reading_text(reading, "quoted_also"));
    }
    return text;
}

static bool pair_of(const Reading *reading, size_t cores[2]) {
    cores[0] = (size_t)json_get_integer(reading->facts, "from_core");
    cores[1] = (size_t)json_get_integer(reading->facts, "to_core");
    return strcmp(reading->name, CORE_PAIR) == 0 && reading_is_ok(reading) &&
           MAX(cores[0], cores[1]) < CORES_MAX;
}

CoreMatrix ladder_cores(const Report *report) {
    CoreMatrix matrix = {0};
    size_t cores[2];
    for (size_t i = 0; i < report->reading_count; i++) {
        if (pair_of(&report->readings[i], cores)) {
            matrix.count = MAX(matrix.count, MAX(cores[0], cores[1]) + 1);
        }
    }
    matrix.ns = allocate(matrix.count * matrix.count, sizeof *matrix.ns);
    for (size_t i = 0; i < matrix.count * matrix.count; i++) {
        matrix.ns[i] = NAN;
    }
    for (size_t i = 0; i < report->reading_count; i++) {
        if (pair_of(&report->readings[i], cores)) {
            matrix.ns[cores[0] * matrix.count + cores[1]] = matrix.ns[cores[1] * matrix.count + cores[0]] =
                report->readings[i].summary.median;
        }
    }
    return matrix;
}
