/* The flags that say how collectives are run. */
#pragma once

#include "sim/base/setting.h"

#include <stdint.h>

/* Zeroed, it holds the defaults. */
typedef struct {
    const char *algo;
    int64_t threshold_bytes;
} CollectiveOptions;

extern const Setting COLLECTIVE_FLAGS[];
