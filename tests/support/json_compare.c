#include "tests/support/json_compare.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const cJSON *read_json(const char *path)
{
    Error error;
    TextFile *file = pool_new(test_pool(), TextFile);
    JsonFile json;
    require(text_file_read(test_pool(), path, file, &error) &&
                json_parse(test_pool(), file, &json, &error),
            "%s", error.message);
    return json.root;
}

const cJSON *json_at(const cJSON *root, const char *path_format, ...)
{
    char path[512];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    char *rest = NULL;
    for (char *key = strtok_r(path, ".", &rest); key; key = strtok_r(NULL, ".", &rest)) {
        root = cJSON_IsArray(root) ? cJSON_GetArrayItem(root, (int)strtol(key, NULL, 10))
                                   : json_member(root, key);
        require(root, "%s: there is no '%s'", path_format, key);
    }
    return root;
}

/* NOLINTNEXTLINE(misc-no-recursion): cJSON limits the depth */
void assert_json_covers(const cJSON *actual, const cJSON *expected, double tolerance,
                        const char *place)
{
    require(actual && actual->type == expected->type, "%s is missing or of another type", place);
    if (cJSON_IsNumber(expected))
        require(fabs(actual->valuedouble - expected->valuedouble) <= tolerance,
                "%s is %.17g, not %.17g", place, actual->valuedouble, expected->valuedouble);
    if (cJSON_IsString(expected))
        require(strcmp(actual->valuestring, expected->valuestring) == 0, "%s is '%s', not '%s'",
                place, actual->valuestring, expected->valuestring);
    if (cJSON_IsArray(expected))
        require(cJSON_GetArraySize(actual) == cJSON_GetArraySize(expected),
                "%s has %d items, not %d", place, cJSON_GetArraySize(actual),
                cJSON_GetArraySize(expected));
    const cJSON *item = actual->child;
    int index = 0;
    for (const cJSON *wanted = expected->child; wanted; wanted = wanted->next, index++) {
        char inner[256];
        if (wanted->string)
            snprintf(inner, sizeof inner, "%s.%s", place, wanted->string);
        else
            snprintf(inner, sizeof inner, "%s.%d", place, index);
        assert_json_covers(wanted->string ? json_member(actual, wanted->string) : item, wanted,
                           tolerance, inner);
        item = item ? item->next : NULL;
    }
}
