#include "cli/print.h"

#include <stdio.h>

static void delete_tree(void *root)
{
    cJSON_Delete(root);
}

const cJSON *print_parse(Pool *pool, const char *json_text)
{
    cJSON *root = cJSON_Parse(json_text);
    if (!root)
        pool_give_up(pool);
    pool_adopt(pool, root, delete_tree);
    return root;
}

static void print_lines(const char *label, const cJSON *lines)
{
    for (const cJSON *line = lines ? lines->child : NULL; line; line = line->next)
        fprintf(stderr, "%s: %s\n", label, cJSON_GetStringValue(line));
}

void print_warnings(const cJSON *result)
{
    fflush(stdout);
    print_lines("note", json_member(result, "notes"));
    print_lines("warning", json_member(result, "warnings"));
}
