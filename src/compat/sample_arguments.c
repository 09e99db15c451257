#include "compat/sample_arguments.h"
#include "compat/printable.h"

#include "util/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The originals read a value after any separator, so mode:shmoo is a near miss and not an unknown word. A
 * short name allows fewer edits, since it is close to many ordinary words. */
static bool is_near_miss(const char *typed, const char *name) {
    const size_t length = strlen(name);
    if (strncmp(typed, name, length) == 0 && !isalpha((unsigned char)typed[length])) {
        return true;
    }
    return text_distance(typed, strlen(typed), name) <= (length > 3 ? 2 : length - 2);
}

bool sample_arguments_parse(char *const *arguments, SampleArgument *known, size_t count, Error *error) {
    for (arguments++; *arguments != NULL; arguments++) {
        const char *const word = *arguments + strspn(*arguments, "-");
        const size_t length = strcspn(word, "=");
        const Label typed = lower_case(label("%.*s", (int)length, word));
        SampleArgument *found = NULL;
        const SampleArgument *nearly = NULL;
        FOR_EACH(argument, known, count) {
            const Label name = lower_case(label("%s", argument->name));
            found = strcmp(typed.text, name.text) == 0 ? argument : found;
            nearly = nearly == NULL && is_near_miss(typed.text, name.text) ? argument : nearly;
        }
        if (found == NULL && nearly != NULL) {
            return FAIL(error, CAUSE_INVALID, "Unknown option '%s' - did you mean --%s?",
                        clean_name(*arguments).text, nearly->name);
        }
        if (found != NULL && found->takes_value && word[length] == '=') {
            found->value = word + length + 1;
        } else if (found != NULL) {
            found->value = found->takes_value && arguments[1] != NULL ? *++arguments : "";
        }
    }
    return true;
}

bool parse_digits(const char *text, uint64_t *number) {
    *number = strtoull(text, NULL, 10);
    return text[0] != '\0' && strspn(text, "0123456789") == strlen(text) && *number <= SIZE_MAX_BYTES;
}
