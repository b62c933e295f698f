#include "sim/colouring.h"

#include "sim/base/hash.h"
#include "sim/base/hash_index.h"

/* Sums of hashes stand for multisets, so the order of a node's edges does not matter. */
static void refine_once(const ColouredGraph *graph, uint64_t *right_sums)
{
    uint64_t *right_colours = graph->colours + graph->left_count;
    for (uint32_t left = 0; left < graph->left_count; left++) {
        uint64_t sum = 0;
        for (size_t edge = graph->first_edge[left]; edge < graph->first_edge[left + 1]; edge++)
            sum += hash_scramble(graph->edge_label[edge] + right_colours[graph->edge_right[edge]]);
        uint64_t colour = graph->colours[left] = hash_mix(graph->colours[left], sum);
        for (size_t edge = graph->first_edge[left]; edge < graph->first_edge[left + 1]; edge++)
            right_sums[graph->edge_right[edge]] += hash_scramble(graph->edge_label[edge] + colour);
    }
    for (uint32_t right = 0; right < graph->right_count; right++) {
        right_colours[right] = hash_mix(right_colours[right], right_sums[right]);
        right_sums[right] = 0;
    }
}

const uint32_t *colouring_refine(Pool *pool, const ColouredGraph *graph)
{
    uint32_t node_count = graph->left_count + graph->right_count;
    uint64_t *right_sums = pool_array(pool, uint64_t, graph->right_count);
    uint32_t *class_of = pool_array(pool, uint32_t, node_count);
    ARRAY(uint32_t) first_nodes = {0};
    HashIndex index = {.pool = pool};
    for (size_t classes_before = 0;; classes_before = first_nodes.count) {
        refine_once(graph, right_sums);
        hash_index_clear(&index);
        first_nodes.count = 0;
        for (uint32_t node = 0; node < node_count; node++) {
            uint32_t number = hash_index_number(&index, graph->colours[node]);
            if (number >= first_nodes.count)
                array_push(pool, &first_nodes, node);
            class_of[node] = first_nodes.items[number];
        }
        if (first_nodes.count == classes_before)
            return class_of;
    }
}
