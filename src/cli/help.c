/* --help and --version, from the tables of commands and options. */
#include "cli/commands.h"
#include "render/page.h"
#include "version.h"

static void print_options(const Page *page, const Command *command) {
    const char *section = NULL;
    FOR_EACH(option, option_table, option_count) {
        section = option->section != NULL ? option->section : section;
        if ((option->commands & command->bit) == 0) {
            continue;
        }
        if (section != NULL) {
            page_heading(page, "%s:", section);
            section = NULL;
        }
        const Label usage =
            label("%s--%s %s", option->letter != '\0' ? label("-%c, ", option->letter).text : "",
                  option->name, option->value_name != NULL ? option->value_name : "");
        page_paragraph(page, COLOUR_PLAIN, label("  %-25s ", usage.text).text, "%s",
                       option_description(option).text);
    }
}

ExitCode print_help(const Command *command) {
    const Page page = {.stream = stdout};
    const bool is_default = command == command_table;
    printf("Usage: busmeter %s %s\n", is_default ? "[COMMAND]" : command->name, command->usage);
    page_heading(&page,
                 is_default ? "Commands (the first is the default; each has its own --help):" : "Command:");
    FOR_EACH(listed, command_table, command_count) {
        if (is_default || listed == command) {
            page_paragraph(&page, COLOUR_PLAIN, label("  %-13s", listed->name).text, "%s", listed->summary);
        }
    }
    printf("\nExamples:\n%s", command->examples);
    if (command->run_raw != NULL) {
        return output_finish(EXIT_OK);
    }
    print_options(&page, command);
    page_heading(&page, "Exit codes:");
    page_paragraph(
        &page, COLOUR_PLAIN, "  ",
        "0 done; 1 check, collectives or compare found a fault; 2 bad option, input or output; 3 data "
        "arrived "
        "corrupted; 4 what was asked for could not be measured; 5 a driver would not start, or hung, "
        "crashed or failed.");
    return output_finish(EXIT_OK);
}

ExitCode print_version(void) {
    printf("busmeter %s (%s)\nAPIs, each loaded if present:", BUSMETER_VERSION, BUSMETER_COMMIT);
    for (Api api = 0; api < API_CPU; api++) {
        printf("%s %s", api > 0 ? "," : "", api_titles[api]);
    }
    putchar('\n');
    return output_finish(EXIT_OK);
}
