#pragma once

#include <stdio.h>

/* An offline HTML page in the style of the reports. The lists end with NULL, or are NULL. */
typedef struct {
    const char *title;          /* plain text */
    const char *body;           /* HTML, written as it is */
    const char *const *styles;  /* CSS, after the shared style sheet */
    const char *const *scripts; /* JavaScript, after the shared helpers */
    const char *data;           /* JSON, which the scripts get from pageData() */
} cs_page;

/* A failure to write is left in the stream's error flag. */
void cs_page_write(const cs_page *page, FILE *stream);
