/* From the words of a command line to an Invocation, and the help that describes them. */
#pragma once

#include "cli/command.h"

/* `words` ends with NULL. */
bool arguments_parse(Pool *pool, const Command *command, char *const *words, Invocation *invocation,
                     Error *error);

void arguments_print_help(Pool *pool, const Command *command);
