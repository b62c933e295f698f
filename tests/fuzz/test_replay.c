/* Takes the seeds through their harnesses, so that both keep up with the parsers. */
#include "tests/fuzz/harness.h"
#include "tests/support/check.h"

#include <glob.h>
#include <stdio.h>

static bool replay(const Harness *harness, const char *path, Error *error)
{
    enum { MOST_BYTES = 1 << 16 };
    char *bytes = pool_array(test_pool(), char, MOST_BYTES);
    FILE *stream = fopen(path, "rb");
    require(stream, "cannot read %s", path);
    size_t length = fread(bytes, 1, MOST_BYTES, stream);
    fclose(stream);
    return harness_run(harness, scratch_path("."), bytes, length, error);
}

static glob_t seeds_of(const Harness *harness)
{
    glob_t paths = {0};
    glob(text_format(test_pool(), SOURCE_DIR "/tests/fuzz/seeds/%s/*", harness->name), 0, NULL,
         &paths);
    return paths;
}

TEST(seeds_reach_the_end_of_their_harness)
{
    for (const Harness *const *harness = HARNESSES; *harness; harness++) {
        glob_t paths = seeds_of(*harness);
        require(paths.gl_pathc > 0, "%s has no seeds", (*harness)->name);
        for (size_t i = 0; i < paths.gl_pathc; i++) {
            Error error;
            require(replay(*harness, paths.gl_pathv[i], &error), "%s: %s", paths.gl_pathv[i],
                    error.message);
        }
        globfree(&paths);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(seeds_reach_the_end_of_their_harness)};
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
