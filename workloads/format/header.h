/* The first line of a workload file: a policy, then `key: value` pairs. */
#pragma once

#include "workloads/file.h"

extern const char *const POLICY_NAMES[];

/* Cuts up `line`. Unknown keys go to the workload's warnings. */
bool header_parse(Pool *pool, char *line, Workload *workload, Error *error);

/* Without a line end. Checkpoint lists are written empty, as rows say the same with `recompute`. */
void header_write(Text *text, const Header *header);

/* Any text as one word that a header can hold. */
const char *header_word(Pool *pool, const char *text);

/* Whether header_word makes `word` of `text`. */
bool header_word_is(const char *word, const char *text);
