#pragma once

typedef struct cs_error cs_error;

typedef enum {
    CS_OK = 0,
    CS_CANNOT_FINISH = 1, /* a hang, no route, or no memory */
    CS_BAD_INPUT = 2,
} cs_status;

cs_error *cs_error_new(void);
void cs_error_free(cs_error *error);
cs_status cs_error_status(const cs_error *error);
const char *cs_error_message(const cs_error *error);
