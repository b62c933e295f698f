/* The elements and attributes of a small XML file, read by expat. */
#pragma once

#include "topology/import/importer.h"

typedef struct {
    const char *name;
    TextList attributes; /* a name, its value, the next name, ... */
    int32_t parent;      /* an earlier element, or -1 */
    int line;
} XmlElement;

/* In the order of the file. */
typedef ARRAY(XmlElement) XmlTree;

bool xml_tree_read(Import *import, XmlTree *tree);

/* Letter case is ignored. A missing attribute is "". */
bool xml_is(const XmlElement *element, const char *name);
const char *xml_attribute(const XmlElement *element, const char *name);
