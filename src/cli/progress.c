#include "cli/progress.h"

#include "cli/output.h"
#include "health/judge.h"
#include "os/system.h"
#include "render/text/text.h"

/* Often enough to look smooth, and too seldom to disturb a measurement. */
#define REDRAW_SECONDS 0.08
#define BAR_COLUMNS 24
#define ERASE_LINE "\r\033[K"

/* Saving stalls the burn for a moment, and this much of a dead node's history can be spared. */
#define SAVE_SECONDS 10
/* What the smallest common terminal shows; rows that scroll away cannot be drawn over. */
#define ROWS_MAX 20

static bool tick(void *context, double done, const char *activity) {
    Progress *const progress = context;
    /* With no --output, nobody would see the result. */
    if (progress->options->outputs.count == 0 && os_output_is_abandoned()) {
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

static void erase(const Progress *progress) {
    fputs(ERASE_LINE, stderr);
    for (uint32_t i = 0; i < progress->rows; i++) {
        fputs("\033[A" ERASE_LINE, stderr);
    }
}

static void show_burn(void *context, Report *report, bool is_whole) {
    Progress *const progress = context;
    if (progress->columns > BAR_COLUMNS + 10) {
        erase(progress);
        progress->rows = 0;
        FOR_EACH_RESULT(burn, report, as_burn) {
            progress->done = burn->seconds / report->request.burn_seconds;
            if (progress->rows < ROWS_MAX) {
                fprintf(stderr, "%.*s\n", (int)progress->columns - 1, text_burn_row(report, burn).text);
                progress->rows++;
            }
        }
        progress->last_drawn = os_now() - REDRAW_SECONDS;
    }
    if (is_whole && progress->options->outputs.count > 0 && os_now() - progress->last_saved >= SAVE_SECONDS) {
        judge(report);
        outputs_refresh(progress->options, report);
        progress->last_saved = os_now();
    }
}

RunLimits progress_start(Progress *progress, const Options *options) {
    *progress = (Progress){
        .options = options, .columns = os_terminal_width(CONSOLE_ERROR), .utf8 = os_locale_is_utf8()};
    return (RunLimits){options->timeout, options->started + options->deadline, forward_log, tick, progress,
                       show_burn};
}

void progress_end(const Progress *progress) {
    if (progress->last_drawn > 0) {
        erase(progress);
    }
}
