#pragma once

#include "collsim/error.h"

#include <stdbool.h>

/* Hardware, before it is built for some number of GPUs. */
typedef struct cs_cluster cs_cluster;

/* A preset such as "dgx-h100", a cluster file, or a topology file to import. */
cs_cluster *cs_cluster_load(const char *preset_or_path, cs_error *error);
/* Overrides one key, as --set does. */
bool cs_cluster_set(cs_cluster *cluster, const char *key, const char *value, cs_error *error);
void cs_cluster_free(cs_cluster *cluster);
