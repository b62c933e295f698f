/* Runs every command that the manual shows. docs/contributing.md has the conventions. */
#include "tests/support/command.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

typedef enum { OUTSIDE, SHELL, CONSOLE, INPUT_FILE, OTHER } Block;

/* A page of the manual, on its way to becoming a bash script. */
typedef struct {
    TextFile file;
    Text script;
    Block block;
    const char *input_name;
} Page;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_collsim_command(const char *text)
{
    return starts_with(text, "collsim ") && islower((unsigned char)text[strlen("collsim ")]);
}

/* For what is not run: the command and its long flags must at least exist. */
static void check_words(const Page *page, const char *command)
{
    const char *start = strstr(command, "collsim ");
    if (!start || !is_collsim_command(start) || (start > command && !strchr(" /", start[-1])))
        return;
    char *words[256];
    size_t count =
        split_fields(text_format(test_pool(), "%.*s", (int)strcspn(start, "|;&#"), start), words,
                     COUNT_OF(words));
    Finished help = run_shell("collsim %s --help", words[1]);
    require(help.status == 0, "%s:%d: %s", page->file.path, page->file.line, help.err);
    for (size_t i = 2; i < count && i < COUNT_OF(words); i++) {
        const char *entry =
            text_format(test_pool(), "\n  %.*s ", (int)strcspn(words[i], "="), words[i]);
        require(!starts_with(words[i], "--") || strcmp(words[i], "--help") == 0 ||
                    strstr(help.out, entry),
                "%s:%d: %s has no flag %s", page->file.path, page->file.line, words[1], words[i]);
    }
}

static void check_prose(const Page *page, const char *line)
{
    for (const char *at = line; (at = strstr(at, "`collsim ")); at++)
        check_words(page, text_format(test_pool(), "%.*s", (int)strcspn(at + 1, "`"), at + 1));
}

/* Returns whether the command will be run. */
static bool add_command(Page *page, const char *first_line)
{
    Text joined = {.pool = test_pool()};
    text_append(&joined, "%s", first_line);
    for (const char *next; joined.length > 0 && joined.chars[joined.length - 1] == '\\' &&
                           (next = text_file_next_line(&page->file));)
        text_append(&joined, "\n%s", next);
    const char *command = text_string(&joined);
    if (strstr(command, " # takes ") || strstr(command, " # needs ")) {
        check_words(page, command);
        printf("not run: %s:%d: %s\n", strrchr(page->file.path, '/') + 1, page->file.line, command);
        return false;
    }
    const char *exits = strstr(command, " # exits ");
    if (exits)
        command = text_format(test_pool(), "status=0; { %s\n} || status=$?; test $status = %c",
                              command, exits[strlen(" # exits ")]);
    text_append(&page->script, page->block == CONSOLE ? "{ %s\n} >.printed 2>&1\n" : "%s\n",
                command);
    return true;
}

static void add_console_line(Page *page, const char *line, bool *is_running)
{
    if (starts_with(line, "$ "))
        *is_running = add_command(page, line + 2);
    else if (*is_running && *line && strcmp(trim_blanks(text_copy(test_pool(), line)), "...") != 0)
        text_append(&page->script, "grep -qFf - .printed <<'END_OF_LINE'\n%s\nEND_OF_LINE\n", line);
}

static void open_block(Page *page, const char *info)
{
    const char *name = strstr(info, " file=");
    if (name) {
        page->block = INPUT_FILE;
        page->input_name = name + strlen(" file=");
        text_append(&page->script, "mkdir -p $(dirname %s); cat >%s <<'END_OF_FILE'\n",
                    page->input_name, page->input_name);
    } else if (word_index(info, (const char *const[]){"sh", "bash", "shell", NULL}) >= 0) {
        page->block = SHELL;
    } else {
        page->block = strcmp(info, "console") == 0 ? CONSOLE : OTHER;
    }
}

static void close_block(Page *page)
{
    if (page->block == INPUT_FILE) {
        text_append(&page->script, "END_OF_FILE\n");
        const char *dot = strrchr(page->input_name, '.');
        if (dot && strcmp(dot, ".c") == 0)
            text_append(&page->script,
                        "cc -fsyntax-only -Wall -Wextra -Werror -I" SOURCE_DIR " -I" SOURCE_DIR
                        "/api/include %s\n",
                        page->input_name);
    }
    page->block = OUTSIDE;
}

/* text_file_read would tidy the fences away. */
static TextFile read_as_saved(const char *path)
{
    FILE *stream = fopen(path, "r");
    require(stream, "cannot read %s", path);
    Text text = {.pool = test_pool()};
    for (char piece[4096]; fgets(piece, sizeof piece, stream);)
        text_append(&text, "%s", piece);
    fclose(stream);
    return (TextFile){.path = path, .text = text.chars, .length = text.length};
}

static const char *script_of(const char *path)
{
    Page page = {read_as_saved(path), .script = {.pool = test_pool()}};
    bool is_running = false;
    for (const char *line; (line = text_file_next_line(&page.file));) {
        const char *unindented = line + strspn(line, " ");
        if (starts_with(unindented, "```") && page.block == OUTSIDE)
            open_block(&page, unindented + 3);
        else if (starts_with(unindented, "```"))
            close_block(&page);
        else if (page.block == SHELL)
            add_command(&page, line);
        else if (page.block == CONSOLE)
            add_console_line(&page, line, &is_running);
        else if (page.block == INPUT_FILE)
            text_append(&page.script, "%s\n", line);
        else if (page.block == OUTSIDE &&
                 !(unindented - line >= 4 && is_collsim_command(unindented)))
            check_prose(&page, line);
        else
            require(!is_collsim_command(unindented) && !starts_with(unindented, "$ "),
                    "%s:%d: put this command in an sh or console block", path, page.file.line);
    }
    require(page.block == OUTSIDE, "%s: its last block is not closed", path);
    return text_string(&page.script);
}

static Finished run_in_new_folder(const char *script)
{
    const char *path = scratch_file(
        "page.sh",
        text_format(test_pool(),
                    "set -e\ntrap 'echo \"FAILED: $BASH_COMMAND\"; cat .printed' ERR\n%s", script));
    return run_shell("cd \"$(mktemp -d -p %s)\" && cp -r " SOURCE_DIR
                     "/examples . && ln -s " SOURCE_DIR "/tests . && "
                     "mkdir build && ln -s " COLLSIM_PATH " build/ && touch .printed && bash %s",
                     scratch_path(""), path);
}

static void assert_runs(const char *title, const char *script)
{
    Finished finished = run_in_new_folder(script);
    const char *failure = strstr(finished.out, "FAILED: ");
    require(finished.status == 0, "%s: %s%s", title, failure ? failure : "", finished.err);
}

static void page_runs(void **path)
{
    assert_runs(*path, script_of(*path));
}

TEST(a_stale_page_fails)
{
    static const struct {
        const char *page;
        bool is_sound;
    } CASES[] = {
        {"```sh\ncollsim topo \\\n  --gpus 8\n```\n", true},
        {"```sh\ncollsim topo \\\n  --gpu 8\ntrue\n```\n", false},
        {"```sh\ncollsim topo --gpu 8 # exits 2\n```\n", true},
        {"```sh\ncollsim topo # exits 2\n```\n", false},
        {"```sh\nfalse # takes an hour\n```\n", true},
        {"```text file=a\nx\n```\n```console\n$ cat a\nx\n...\n```\n", true},
        {"```console\n$ echo x\ny\n```\n", false},
        {"```c file=a.c\nint x = y;\n```\n", false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Finished finished = run_in_new_folder(script_of(scratch_file("page.md", CASES[i].page)));
        require((finished.status == 0) == CASES[i].is_sound, "exit %d for\n%s", finished.status,
                CASES[i].page);
    }
}

/* Some commands read what others wrote, so their examples get their inputs first. */
TEST(the_examples_in_the_help_run)
{
    assert_runs("--help",
                "collsim run examples/workloads/data-parallel.txt --out run1\n"
                "for k in 1 2; do collsim sweep examples/sweeps/tree-or-ring.json --shard "
                "$k/2 --out part$k; done\n"
                "for command in $(collsim --help | awk '/^  [a-z]/ {print $1}'); do\n"
                "    example=$(collsim $command --help | sed '1,/^Example:/d')\n"
                "    for log in $(grep -o '[^ ]*\\.log' <<<$example); do\n"
                "        collsim bench allreduce --gpus 8 -b 1K -e 1G -f 16 >$log\n"
                "    done\n"
                "    rm -rf sweep1\n"
                "    eval \"${example:?}\"\n"
                "done\n");
}

int main(void)
{
    const struct CMUnitTest fixed_tests[] = {cmocka_unit_test(a_stale_page_fails),
                                             cmocka_unit_test(the_examples_in_the_help_run)};
    int failure_count = cmocka_run_group_tests(fixed_tests, NULL, NULL);
    glob_t pages;
    glob(SOURCE_DIR "/README.md", GLOB_NOCHECK, NULL, &pages);
    glob(SOURCE_DIR "/docs/*.md", GLOB_APPEND | GLOB_NOCHECK, NULL, &pages);
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        const struct CMUnitTest tests[] = {{.name = strrchr(pages.gl_pathv[i], '/') + 1,
                                            .test_func = page_runs,
                                            .initial_state = pages.gl_pathv[i]}};
        failure_count += cmocka_run_group_tests(tests, NULL, NULL);
    }
    globfree(&pages);
    return test_status(failure_count);
}
