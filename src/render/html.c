#include "render/text.h"

void render_html(FILE *stream, const Report *report, const Look *look) {
    render_text(stream, report, look);
}
