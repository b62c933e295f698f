#include "api/document.h"

cs_document *document_begin(Pool *pool)
{
    cs_document *document = pool_new(pool, cs_document);
    *document = (cs_document){pool, {.pool = pool}, {.text = &document->text}};
    json_open_object(&document->json, NULL);
    json_put_integer(&document->json, "format", 1);
    return document;
}

cs_document *document_end(cs_document *document)
{
    json_close_object(&document->json);
    return document;
}

const char *cs_document_json(const cs_document *document)
{
    return text_string(&document->text);
}

void cs_document_free(cs_document *document)
{
    if (document)
        pool_destroy(document->pool);
}
