/* What a cluster says of its GPU: the `gpu.*` keys. */
#pragma once

typedef struct {
    const char *name;
} GpuSpec;
