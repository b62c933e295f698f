#pragma once

/* The latest failure. A call that succeeds leaves it alone. One for each thread. */
typedef struct cs_error cs_error;

/* The same numbers as the program's exit statuses. */
typedef enum {
    CS_OK = 0,
    CS_CANNOT_FINISH = 1, /* a hang, no route, or no memory */
    CS_BAD_INPUT = 2,
} cs_status;

/* NULL if memory has run out, which is then what the last two functions say. */
cs_error *cs_error_new(void);
void cs_error_free(cs_error *error);
cs_status cs_error_status(const cs_error *error);
/* "file:line: cause; remedy" */
const char *cs_error_message(const cs_error *error);
