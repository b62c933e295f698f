#include "topology/gpu_keys.h"

#include "sim/gpu_spec.h"

const Setting GPU_KEYS[] = {
    {.name = "gpu.name",
     .type = SETTING_TEXT,
     .offset = offsetof(GpuSpec, name),
     .help = "the GPU's model, for reports"},
    {0},
};
