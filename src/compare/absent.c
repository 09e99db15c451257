/* Finds the nodes that never reported, and the reports that are too old to speak for theirs. */
#include "compare/fleet.h"
#include "util/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

#define HOUR_SECONDS 3600.0
/* One job's reports lie closer together than this, even where it had to wait for its nodes. */
#define STALE_SECONDS (24 * HOUR_SECONDS)

/* Names are compared in lower case. `is_short` leaves out the domain, which an address does not have. */
static LongLabel key_of(const char *name, bool is_short) {
    LongLabel key;
    TEXT_SET(key.text, "%.*s",
             (int)(is_short && !isdigit((unsigned char)name[0]) ? strcspn(name, ".") : strlen(name)), name);
    for (char *c = key.text; *c != '\0'; c++) {
        *c = (char)tolower((unsigned char)*c);
    }
    return key;
}

void fleet_find_missing(Fleet *fleet, const TextList *expected) {
    json_t *const whole = json_object();
    json_t *const shortened = json_object();
    FOR_EACH(member, fleet->members, fleet->count) {
        FOR_EACH(host, member->node.hosts.items, member->node.hosts.count) {
            json_object_set_new_nocheck(whole, key_of(*host, false).text, json_true());
            json_object_set_new_nocheck(shortened, key_of(*host, true).text, json_true());
        }
    }
    FOR_EACH(host, expected->items, expected->count) {
        /* Either side may lack the domain, but two domains must agree. */
        const LongLabel key = key_of(*host, false);
        if (json_object_get(whole, key.text) == NULL && json_object_get(shortened, key.text) == NULL &&
            json_object_get(whole, key_of(*host, true).text) == NULL) {
            Finding *const finding = report_add_finding(fleet->report, FINDING_NODE_MISSING, NO_ENDPOINT,
                                                        NO_ENDPOINT, "%s: it never reported.", *host);
            text_assign(&finding->host, "%s", *host);
            json_object_set_new_nocheck(whole, key.text, json_true());
        }
    }
    json_decref(shortened);
    json_decref(whole);
}

/* A report from the future has a wrong clock, and makes no other stale. */
static double newest_start(const Fleet *fleet, double now) {
    double newest = NAN;
    FOR_EACH(member, fleet->members, fleet->count) {
        const double start = seconds_since_1970(member->node.run.started);
        newest =
            member->node.run.origin[0] == '\0' && start < now + HOUR_SECONDS ? fmax(newest, start) : newest;
    }
    return newest;
}

static Label describe_age(double seconds) {
    const double hours = seconds / HOUR_SECONDS;
    return hours >= 48  ? label("%.0f days", hours / 24)
           : hours >= 2 ? label("%.0f hours", hours)
                        : label("%.0f s", seconds);
}

void fleet_find_stale(Fleet *fleet, double max_age) {
    const bool is_given = max_age > 0;
    const double now = (double)time(NULL);
    const double reference = is_given ? now : newest_start(fleet, now);
    FOR_EACH(member, fleet->members, fleet->count) {
        const ComparedRun *const run = &member->node.run;
        const double age = reference - seconds_since_1970(run->started);
        if (run->origin[0] == '\0' && age > (is_given ? max_age : STALE_SECONDS)) {
            node_add_finding(fleet->report, &member->node, FINDING_STALE, NO_ENDPOINT, NO_ENDPOINT,
                             "its report is stale: it is from %s, %s %s.", run->started,
                             describe_age(age).text, is_given ? "ago" : "before the newest");
        }
    }
}
