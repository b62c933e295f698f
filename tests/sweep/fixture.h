/* What the sweep's tests share. */
#pragma once

#include "tests/support/command.h"
#include "tests/support/json_compare.h"

#include <string.h>

/* Long enough to be caught half-way, and each point has its own time. */
#define MANY_POINTS                                                                                \
    "sweep --bench allreduce --gpus 32 --cluster ideal --algo ring --fidelity step "               \
    "--vary size=1000000..1000199 --vary nic.latency=1us,2us"
enum { MANY_POINT_COUNT = 400 };

#define FEW_POINTS                                                                                 \
    "sweep --bench allreduce --gpus 16 --vary algo=ring,double-tree,nonesuch --vary "              \
    "size=1K..1Gx16"

/* Shell text that waits until a sweep in the folder $out has stored some rows. */
#define AWAIT_ROWS                                                                                 \
    "for i in $(seq 6000); do "                                                                    \
    "[ \"$(cat \"$out\"/journal/*.jsonl 2>/dev/null | wc -l)\" -ge 5 ] && break; sleep 0.005; "    \
    "done"

static inline const char *file_in(const char *folder, const char *name)
{
    return read_text(text_format(test_pool(), "%s/%s", scratch_path(folder), name));
}

/* Runs `collsim WORDS --out FOLDER`, which must succeed. */
static inline Finished sweep_into(const char *folder, const char *words)
{
    Finished finished = run_shell("collsim %s --out %s", words, scratch_path(folder));
    require(finished.status == 0, "collsim %s: exit %d\n%s", words, finished.status, finished.err);
    return finished;
}

static inline size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static inline void assert_same_results(const char *folder, const char *other)
{
    static const char *const FILES[] = {"results.csv", "ranking.csv", "report.html"};
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        require(strcmp(file_in(folder, FILES[i]), file_in(other, FILES[i])) == 0,
                "%s differs between %s and %s", FILES[i], folder, other);
}
