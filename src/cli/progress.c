#include "cli/progress.h"

#include "os/system.h"
#include "render/page.h"

/* Often enough to look smooth, and too seldom to disturb a measurement. */
#define REDRAW_SECONDS 0.08
#define BAR_COLUMNS 24
#define ERASE_LINE "\r\033[K"

static bool tick(void *context, double done, const char *activity) {
    Progress *const progress = context;
    if (progress->needs_reader && os_output_is_abandoned()) {
        return false;
    }
    const double now = os_now();
    if (progress->columns > BAR_COLUMNS + 10 && now - progress->last_drawn >= REDRAW_SECONDS) {
        progress->last_drawn = now;
        progress->done = MAX(progress->done, done);
        const Page page = {.options = {.utf8 = progress->utf8}};
        char line[512]; /* written in one piece, since fprintf may write byte by byte and flicker */
        TEXT_SET(line, ERASE_LINE "[%s] %3.0f%% %.*s", page_bar(&page, progress->done, BAR_COLUMNS).text,
                 100 * progress->done, (int)(progress->columns - BAR_COLUMNS - 9), activity);
        fputs(line, stderr);
    }
    return true;
}

static void forward_log(const char *text, size_t length) {
    fwrite(text, 1, length, stderr);
}

RunLimits progress_begin(Progress *progress, const Options *options) {
    *progress = (Progress){.columns = os_terminal_width(CONSOLE_ERROR),
                           .utf8 = os_locale_is_utf8(),
                           .needs_reader = options->outputs.count == 0};
    return (RunLimits){options->timeout, os_now() + options->deadline, forward_log, tick, progress};
}

void progress_end(const Progress *progress) {
    if (progress->last_drawn > 0) {
        fputs(ERASE_LINE, stderr);
    }
}
