#pragma once

/* A result that is nothing but its JSON text. */
typedef struct cs_document cs_document;

const char *cs_document_json(const cs_document *document);
void cs_document_free(cs_document *document);
