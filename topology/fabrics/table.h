/* The kinds of fabric: the enumerator, its name in fabric.kind, its builder, and whether it reads
 * fabric.shape. */
#pragma once

#define FABRIC_TABLE(ROW)                                                                          \
    ROW(FABRIC_SINGLE_SWITCH, "single-switch", single_switch_build, false)                         \
    ROW(FABRIC_FAT_TREE, "fat-tree", fat_tree_build, false)                                        \
    ROW(FABRIC_RAIL_OPTIMIZED, "rail-optimized", rail_optimized_build, false)                      \
    ROW(FABRIC_RAIL_ONLY, "rail-only", rail_only_build, false)                                     \
    ROW(FABRIC_DRAGONFLY, "dragonfly", dragonfly_build, true)                                      \
    ROW(FABRIC_TORUS, "torus", torus_build, true)

#define FABRIC_ENUMERATOR(kind, name, build, has_shape) kind,
typedef enum { FABRIC_TABLE(FABRIC_ENUMERATOR) } FabricKind;
