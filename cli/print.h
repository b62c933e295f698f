/* What several commands print alike. */
#pragma once

#include "sim/base/json_read.h"

/* A JSON result of the library, to draw a table from. The pool owns it. */
const cJSON *print_parse(Pool *pool, const char *json_text);

/* Its "notes" and "warnings", to standard error. */
void print_warnings(const cJSON *result);
