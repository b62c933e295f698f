#include "collectives/options.h"

const Setting COLLECTIVE_FLAGS[] = {
    {.name = "algo",
     .type = SETTING_TEXT,
     .offset = offsetof(CollectiveOptions, algo),
     .placeholder = "NAME",
     .help = "auto (default), ring, tree, double-tree or threshold; per group: tp=ring,dp=tree"},
    {.name = "threshold",
     .type = SETTING_SIZE,
     .offset = offsetof(CollectiveOptions, threshold_bytes),
     .min = 1,
     .placeholder = "SIZE",
     .help = "where --algo threshold changes from double tree to ring (default 256K)"},
    {0},
};
