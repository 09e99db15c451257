#include "render/html/lettering.h"

#include <string.h>

#define ELLIPSIS "…"
#define CHARACTER_MAX_BYTES 4

static size_t character_bytes(const char *text) {
    size_t bytes = 1;
    while (bytes < CHARACTER_MAX_BYTES && ((unsigned char)text[bytes] & 0xC0) == 0x80) {
        bytes++;
    }
    return bytes;
}

/* In ems: the widest of each class in DejaVu Sans, which is wider than Helvetica and Arial. */
static double character_width(char first) {
    if ((unsigned char)first >= 0x80 || strchr("MWm@%", first) != NULL) {
        return 1;
    }
    if (strchr(" ',.:;/|ijlIJ", first) != NULL) {
        return 0.34;
    }
    if (strchr("!()-[]frt", first) != NULL) {
        return 0.42;
    }
    return (first >= 'A' && first <= 'Z') || strchr("w#&+<=>^~", first) != NULL ? 0.83 : 0.64;
}

double lettering_width(const char *text, double size) {
    double width = 0;
    for (; *text != '\0'; text += character_bytes(text)) {
        width += size * character_width(*text);
    }
    return width;
}

size_t lettering_fit(const char *text, double size, double width) {
    size_t bytes = 0;
    for (; text[bytes] != '\0'; bytes += character_bytes(text + bytes)) {
        width -= size * character_width(text[bytes]);
        if (width < 0 && bytes > 0) {
            break;
        }
    }
    return bytes;
}

LongLabel lettering_shorten(const char *text, double size, double width) {
    const bool fits = lettering_width(text, size) <= width;
    LongLabel shown;
    TEXT_SET(shown.text, "%.*s%s", (int)lettering_fit(text, size, fits ? width + size : width - size), text,
             fits ? "" : ELLIPSIS);
    return shown;
}
