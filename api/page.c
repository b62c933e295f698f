#include "collsim/page.h"

#include "analyzer/report/page.h"

void cs_page_write(const cs_page *page, FILE *stream)
{
    page_write(&(Page){page->title, page->body, page->styles, page->scripts, page->data}, stream);
}
