/* The table that `nvidia-smi topo -m` prints, as it arrives after copying and pasting. */
#pragma once

#include "topology/import/importer.h"

#define SMI_MAX_DEVICES 256

/* From nearest to farthest. NVLink hides how the two are placed on PCIe. */
typedef enum { SMI_SELF, SMI_PIX, SMI_PXB, SMI_PHB, SMI_NODE, SMI_SYS, SMI_NVLINK } Relation;

typedef struct {
    Relation relation;
    int32_t nvlinks;
} SmiCell;

typedef struct {
    int32_t count; /* the GPUs, then the NICs */
    int32_t gpu_count;
    const char *labels[SMI_MAX_DEVICES];
    const char *affinity[SMI_MAX_DEVICES]; /* the CPU cores of a GPU, or "" */
    SmiCell cells[SMI_MAX_DEVICES][SMI_MAX_DEVICES];
} SmiMatrix;

bool smi_matrix_is_in(const char *text);
bool smi_matrix_read(Import *import, SmiMatrix *matrix);
