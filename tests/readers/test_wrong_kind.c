/* Every reader, given every other reader's file, says what that looks like. */
#include "tests/readers/readers.h"

#include <string.h>

static bool is_first_of_its_kind(const Reader *reader)
{
    return reader == READERS || strcmp(reader[-1].kind, reader->kind) != 0;
}

static void assert_refused(const Reader *reader, const char *bytes, const char *message)
{
    Finished finished = read_with(reader, bytes, strlen(bytes));
    require(finished.status == 2 && !*finished.out && strstr(finished.err, message),
            "in place of %s: exit %d, and not '%s':\n%s", reader->clean_file, finished.status,
            message, finished.err);
}

TEST(another_readers_file_is_named)
{
    for (const Reader *reader = READERS; reader < READERS + COUNT_OF(READERS); reader++) {
        for (const Reader *other = READERS; other < READERS + COUNT_OF(READERS); other++) {
            if (!is_first_of_its_kind(reader) || strcmp(reader->kind, other->kind) == 0)
                continue;
            bool is_bare_numbers = strcmp(other->clean_file, "nodes.txt") == 0;
            assert_refused(reader, clean_text(other),
                           is_bare_numbers
                               ? reader->clean_file
                               : text_format(test_pool(), ":1: this looks like %s", other->kind));
        }
    }
}

TEST(what_no_command_reads_is_named)
{
    static const char *const CASES[][2] = {
        {"\x1F\x8B\x08", "looks like a gzip file"},
        {"PK\x03\x04", "looks like a workbook"},
        {"<!DOCTYPE html>\n<html>GPU0 GPU1</html>", "looks like a web page"},
        {"{\"format\": 1, \"iteration_us\": 3}", "looks like a run's summary"},
        {"", ":1: "},
    };
    for (const Reader *reader = READERS; reader < READERS + COUNT_OF(READERS); reader++)
        for (size_t i = 0; is_first_of_its_kind(reader) && i < COUNT_OF(CASES); i++)
            assert_refused(reader, CASES[i][0], CASES[i][1]);
}

TEST(comments_and_names_may_speak_of_other_kinds)
{
    const char *nodes = scratch_file("nodes", "# GPU0 is slow in comm_type logs\n0 1\n");
    const char *cluster =
        scratch_file("c.json", "{\"description\": \"vary\", \"base\": \"ideal\"}");
    const cJSON *topo = collsim_json("topo --gpus 2 --cluster %s --placement %s", cluster, nodes);
    assert_near(json_number(topo, "gpus"), 2, 0);
    const char *workload =
        scratch_file("w", "DATA time_unit: us\n1\noverlapped -1 1 NONE 0 0 NONE 0 3 NONE 0 0\n");
    assert_near(json_number(collsim_json("run %s", workload), "iteration_us"), 1 + 3, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_readers_file_is_named),
        cmocka_unit_test(what_no_command_reads_is_named),
        cmocka_unit_test(comments_and_names_may_speak_of_other_kinds),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
