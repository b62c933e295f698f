/* Decimal numbers without printf, which would take most of the time of writing every rank's row. */
#pragma once

#include "sim/base/text.h"

#include <stdint.h>
#include <string.h>

/* Appends `before`, then value / 10^decimals with exactly that many decimals. */
static inline void append_decimal(Text *text, const char *before, int64_t value, int decimals)
{
    char digits[32];
    char *end = digits + sizeof digits;
    char *start = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && place > 0)
            *--start = '.';
        *--start = (char)('0' + rest % 10);
    }
    if (value < 0)
        *--start = '-';
    text_append_bytes(text, before, strlen(before));
    text_append_bytes(text, start, (size_t)(end - start));
}

static inline void append_integer(Text *text, const char *before, int64_t value)
{
    append_decimal(text, before, value, 0);
}

static inline void append_microseconds(Text *text, const char *before, int64_t ticks_ns)
{
    append_decimal(text, before, ticks_ns, 3);
}

static inline void append_milliseconds(Text *text, const char *before, int64_t ticks_ns)
{
    append_decimal(text, before, ticks_ns, 6);
}
