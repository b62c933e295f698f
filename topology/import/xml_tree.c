#include "topology/import/xml_tree.h"

#include <expat.h>
#include <string.h>
#include <strings.h>

#define MAX_ELEMENTS 8192

typedef struct {
    Pool *pool;
    XML_Parser parser;
    XmlTree *tree;
    int32_t open; /* the element whose end is next */
    int skipped_lines;
    const char *objection;
} Reading;

static int current_line(const Reading *reading)
{
    return (int)XML_GetCurrentLineNumber(reading->parser) + reading->skipped_lines;
}

static void object(Reading *reading, const char *objection)
{
    reading->objection = objection;
    XML_StopParser(reading->parser, XML_FALSE);
}

static void XMLCALL open_element(void *context, const XML_Char *name, const XML_Char **attributes)
{
    Reading *reading = context;
    XmlElement element = {
        text_copy(reading->pool, name), {0}, reading->open, current_line(reading)};
    for (; *attributes; attributes++)
        array_push(reading->pool, &element.attributes, text_copy(reading->pool, *attributes));
    reading->open = (int32_t)reading->tree->count;
    array_push(reading->pool, reading->tree, element);
    if (reading->tree->count > MAX_ELEMENTS)
        object(reading, "it is over the limit of 8,192 elements");
}

static void XMLCALL close_element(void *context, const XML_Char *name)
{
    (void)name;
    Reading *reading = context;
    reading->open = reading->tree->items[reading->open].parent;
}

static void XMLCALL open_doctype(void *context, const XML_Char *name, const XML_Char *system_id,
                                 const XML_Char *public_id, int has_internal_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_internal_subset;
    object(context, "a DOCTYPE, which topology files do not have");
}

static void free_parser(void *parser)
{
    XML_ParserFree(parser);
}

bool xml_tree_read(Import *import, XmlTree *tree)
{
    /* The text is UTF-8 by now, whatever its declaration says. */
    Reading reading = {import->pool, XML_ParserCreate("UTF-8"), tree, -1, 0, NULL};
    if (!reading.parser)
        pool_give_up(import->pool);
    pool_adopt(import->pool, reading.parser, free_parser);
    XML_SetUserData(reading.parser, &reading);
    XML_SetElementHandler(reading.parser, open_element, close_element);
    XML_SetStartDoctypeDeclHandler(reading.parser, open_doctype);
    const char *text = import->file->text;
    for (; *text && *text != '<'; text++)
        reading.skipped_lines += *text == '\n';
    if (XML_Parse(reading.parser, text, (int)strlen(text), XML_TRUE) == XML_STATUS_OK)
        return true;
    return import_refuse(import, current_line(&reading),
                         "cannot read the XML (%s); give the whole file, as NCCL_TOPO_DUMP_FILE "
                         "writes it",
                         reading.objection ? reading.objection
                                           : XML_ErrorString(XML_GetErrorCode(reading.parser)));
}

bool xml_is(const XmlElement *element, const char *name)
{
    return strcasecmp(element->name, name) == 0;
}

const char *xml_attribute(const XmlElement *element, const char *name)
{
    for (size_t i = 0; i + 1 < element->attributes.count; i += 2)
        if (strcasecmp(element->attributes.items[i], name) == 0)
            return element->attributes.items[i + 1];
    return "";
}
