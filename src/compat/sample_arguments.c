#include "compat/sample_arguments.h"
#include "compat/compat_session.h"

#include "util/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Keeps every size and count within what a plan can hold. */
#define NUMBER_MAX 1000000000

/* The originals read a value after any separator, so mode:shmoo is a near miss and not an unknown word. A
 * short name allows fewer edits, since it is close to many ordinary words. */
static bool is_near_miss(const char *typed, const char *name) {
    const size_t length = strlen(name);
    if (strncmp(typed, name, length) == 0 && !isalpha((unsigned char)typed[length])) {
        return true;
    }
    return text_distance(typed, strlen(typed), name) <= (length > 3 ? 2 : length - 2);
}

Label sample_argument_name(const char *name) {
    return label("%.*s", (int)strcspn(name, "="), name);
}

bool sample_arguments_parse(char *const *arguments, const char *const *names, const char **values,
                            size_t count, Error *error) {
    for (arguments++; *arguments != NULL; arguments++) {
        const char *const word = *arguments + strspn(*arguments, "-");
        const Label typed = lower_case(sample_argument_name(word));
        size_t found = count;
        size_t nearest = count;
        for (size_t i = 0; i < count; i++) {
            const Label name = lower_case(sample_argument_name(names[i]));
            found = strcmp(typed.text, name.text) == 0 ? i : found;
            nearest = nearest == count && is_near_miss(typed.text, name.text) ? i : nearest;
        }
        if (found < count && strchr(names[found], '=') == NULL) {
            values[found] = "";
        } else if (found < count) {
            const char *const equals = strchr(word, '=');
            values[found] = equals != NULL ? equals + 1 : arguments[1] != NULL ? *++arguments : "";
        } else if (nearest < count) {
            return FAIL(error, CAUSE_INVALID, "Unknown option '%s' - did you mean --%s?",
                        clean_name(*arguments).text, sample_argument_name(names[nearest]).text);
        }
    }
    return true;
}

bool parse_digits(const char *text, uint64_t *number) {
    *number = strtoull(text, NULL, 10);
    return text[0] != '\0' && strspn(text, "0123456789") == strlen(text) && *number <= SIZE_MAX_BYTES;
}

bool parse_option_number(const char *name, const char *text, int least, uint64_t *number, Error *error) {
    return (parse_digits(text, number) && *number >= (uint64_t)least && *number <= NUMBER_MAX) ||
           FAIL(error, CAUSE_INVALID, "%s needs a whole number from %d to %d, not '%s'", name, least,
                NUMBER_MAX, clean_name(text).text);
}
