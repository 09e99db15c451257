#include "import/clean_text.h"

#include "import/prefilter.h"

#include <ctype.h>
#include <string.h>

/* Longer than any prefix that a logger or a launcher puts on a line. */
#define PREFIX_MAX 200
#define ESCAPE '\033'

typedef struct {
    const char *start, *end;
} Substring;

static size_t escape_bytes(const char *text) {
    if (text[1] == '[') {
        const size_t length = 2 + strspn(text + 2, "0123456789;:?");
        return length + (isalpha((unsigned char)text[length]) != 0);
    }
    if (text[1] == ']') { /* a window's title */
        return 2 + strcspn(text + 2, "\a\033\n");
    }
    return text[1] == '(' && text[2] != '\0' ? 3 : 1;
}

/* Byte order marks, and the spaces that web pages put in. */
static size_t odd_space_bytes(const char *text) {
    static const char *const spaces[] = {"\xEF\xBB\xBF", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x8B"};
    for (size_t i = 0; (unsigned char)*text >= 0x80 && i < COUNT_OF(spaces); i++) {
        if (text[0] == spaces[i][0] && text[1] == spaces[i][1] &&
            strncmp(text, spaces[i], strlen(spaces[i])) == 0) {
            return strlen(spaces[i]);
        }
    }
    return *text != '\n' && (unsigned char)*text < ' ';
}

void plain_characters(char *text) {
    char *out = text;
    for (const char *in = text; *in != '\0';) {
        if (*in == '\n' || (*in >= ' ' && *in <= '~')) {
            *out++ = *in++;
        } else if (*in == ESCAPE) {
            in += escape_bytes(in);
        } else if (*in == '\r') {
            in += strspn(in, "\r");
            in += *in == '\n';
            *out++ = '\n';
        } else {
            const size_t space = odd_space_bytes(in);
            *out++ = (char)(space > 0 ? ' ' : *in);
            in += MAX(space, 1);
        }
    }
    *out = '\0';
}

static Substring trim(Substring part) {
    while (part.start < part.end && part.start[0] == ' ') {
        part.start++;
    }
    while (part.start < part.end && part.end[-1] == ' ') {
        part.end--;
    }
    return part;
}

static size_t length_of(Substring part) {
    return (size_t)(part.end - part.start);
}

/* The first line from `text` on that is not blank; empty at the end. */
static Substring next_line(const char *text) {
    text += strspn(text, " \n");
    return trim((Substring){text, text + strcspn(text, "\n")});
}

/* What the tools print at the start of a line. */
static const char *const openings[] = {"nvbandwidth Version:",
                                       "Running ",
                                       "memcpy CE",
                                       "memcpy SM",
                                       "memcpy local",
                                       "memory latency SM",
                                       "Device to Device ",
                                       "[CUDA Bandwidth Test]",
                                       "Host to Device B",
                                       "Device to Host B",
                                       "bandwidthTest-",
                                       "[P2P (",
                                       "P2P Connectivity",
                                       "Unidirectional P2P",
                                       "Bidirectional P2P",
                                       "P2P=",
                                       "CUDA Device Query",
                                       "Device 0:",
                                       "cudaGetDevice",
                                       "==============NVSMI",
                                       "| NVIDIA-SMI",
                                       "GPU 0:",
                                       "<?xml",
                                       "$ nvidia-smi",
                                       "index, ",
                                       "name, ",
                                       "timestamp, ",
                                       "pci.bus_id, ",
                                       "uuid, ",
                                       "CA '",
                                       "Infiniband device '",
                                       "#bytes",
                                       "| Diagnostic",
                                       "RocmBandwidthTest"};

/* The first opening in the line, or NULL. */
static const char *find_opening(const Prefilter *prefilter, Substring line) {
    const char *first = line.end[-1] == '{' && length_of(line) <= PREFIX_MAX ? line.end - 1 : NULL;
    for (const char *at = line.start; at < line.start + MIN(length_of(line), PREFIX_MAX); at++) {
        for (uint64_t candidates = prefilter_candidates(prefilter, at); candidates != 0;) {
            const char *const opening = openings[prefilter_next(&candidates)];
            if (strncmp(at, opening, strlen(opening)) == 0) {
                return at;
            }
        }
    }
    return first;
}

static const char *skip_digits(const char *at, const char *end) {
    while (at < end && isdigit((unsigned char)*at)) {
        at++;
    }
    return at;
}

/* Where the line goes on after a prefix of this shape, whose numbers and spacing may differ; or NULL. */
static const char *after_prefix(Substring line, Substring prefix) {
    const char *at = line.start;
    for (const char *wanted = prefix.start; wanted < prefix.end;) {
        while (*at == ' ') {
            at++;
        }
        if (*wanted == ' ') {
            wanted++;
        } else if (isdigit((unsigned char)*wanted) && isdigit((unsigned char)*at)) {
            wanted = skip_digits(wanted, prefix.end);
            at = skip_digits(at, line.end);
        } else if (at >= line.end || *at++ != *wanted++) {
            return NULL;
        }
    }
    return at;
}

static bool starts_with(Substring line, Substring start) {
    return length_of(line) >= length_of(start) && memcmp(line.start, start.start, length_of(start)) == 0;
}

/* One word and a colon, the same on every line, as srun, mpirun and pdsh put it. */
static bool is_rank_prefix(Substring prefix, Substring next) {
    return length_of(prefix) > 1 && memchr(prefix.start, ':', length_of(prefix)) == prefix.end - 1 &&
           memchr(prefix.start, ' ', length_of(prefix)) == NULL && starts_with(next, prefix);
}

static char *copy_line_breaks(char *out, const char *start, const char *end) {
    for (; start < end; start++) {
        *out = '\n';
        out += *start == '\n';
    }
    *out = '\0';
    return out;
}

/* What stands before a known opening is a prefix if the neighbouring line has it too. It is then taken off
 * every line that has it, until another opening shows otherwise. */
char *without_prefixes(const char *text, bool *has_several_ranks) {
    Prefilter prefilter = {0};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        prefilter_add(&prefilter, openings[i]);
    }
    char *const clean = allocate(strlen(text) + 2, 1);
    char *out = copy_line_breaks(clean, text, next_line(text).start);
    Substring prefix = {text, text};
    Substring rank_prefix = prefix;
    Substring previous = prefix;
    for (Substring line = next_line(text); length_of(line) > 0;) {
        const Substring next = next_line(line.end);
        const char *const opening = find_opening(&prefilter, line);
        const Substring candidate = trim((Substring){line.start, opening != NULL ? opening : line.start});
        if (opening != NULL && after_prefix(length_of(next) > 0 ? next : previous, candidate) != NULL) {
            prefix = candidate;
            if (is_rank_prefix(prefix, next)) {
                *has_several_ranks |= !starts_with(prefix, rank_prefix);
                rank_prefix = prefix;
            }
        }
        const char *const rest = after_prefix(line, prefix);
        const Substring kept = {rest != NULL ? rest : line.start, line.end};
        out = mempcpy(out, kept.start, length_of(kept));
        out = copy_line_breaks(out, line.end, next.start);
        /* A last line without its end may be cut off, which readers must be able to see. */
        if (*line.end == ' ' && *next.start == '\0' && strchr(line.end, '\n') == NULL) {
            *out++ = '\n';
        }
        previous = line;
        line = next;
    }
    return clean;
}
