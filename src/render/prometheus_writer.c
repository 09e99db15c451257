#include "render/prometheus_writer.h"

#include "render/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The labels as they are written. Repeats are found in this text, since cleaning can make two values equal.
 */
static Joined label_text(json_t *labels) {
    Joined text = {0};
    FOR_EACH_ENTRY(entry, labels) {
        Joined value = {0};
        join_value(&value, " ", json_object_iter_value(entry));
        char *const clean = page_clean(joined_text(&value));
        join(&text, ",", "%s=\"", json_object_iter_key(entry));
        for (const char *rest = clean; *rest != '\0';) {
            const int plain = (int)strcspn(rest, "\"\\");
            join(&text, "", "%.*s%s%.1s", plain, rest, rest[plain] != '\0' ? "\\" : "", rest + plain);
            rest += plain + (rest[plain] != '\0');
        }
        join(&text, "", "\"");
        free(clean);
        free(value.bytes);
    }
    return text;
}

void family_add(Family *family, json_t *labels, double value) {
    const Joined text = isfinite(value) ? label_text(labels) : (Joined){0};
    if (isfinite(value) && json_object_get(family->written, joined_text(&text)) == NULL) {
        if (family->written == NULL) {
            fprintf(family->stream, "# HELP busmeter_%s %s\n# TYPE busmeter_%s gauge\n", family->name,
                    family->help, family->name);
            family->written = json_object();
        }
        json_object_set_new_nocheck(family->written, joined_text(&text), json_true());
        fprintf(family->stream, "busmeter_%s%s%s%s %.*g\n", family->name, text.length > 0 ? "{" : "",
                joined_text(&text), text.length > 0 ? "}" : "", value == floor(value) ? 15 : 7, value);
    }
    free(text.bytes);
    json_decref(labels);
}

void family_end(Family *family) {
    json_decref(family->written);
}
