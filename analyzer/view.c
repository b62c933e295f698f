#include "analyzer/view.h"

#include <stdio.h>

const char *const VIEW_NAMES[] = {"tp", "cp", "pp", "dp", NULL};

Strategy view_grid(const Strategy *strategy, View view)
{
    Strategy grid = *strategy;
    grid.tp = view > VIEW_TP ? 1 : grid.tp;
    grid.cp = view > VIEW_CP ? 1 : grid.cp;
    grid.pp = view > VIEW_PP ? 1 : grid.pp;
    return grid;
}

int32_t view_size(const Strategy *strategy, View view)
{
    Strategy grid = view_grid(strategy, view);
    return strategy_rank_count(&grid);
}

int32_t view_element_of_rank(const Strategy *strategy, View view, int32_t rank)
{
    if (view == VIEW_DP)
        return strategy_coordinates(strategy, rank).dp;
    return rank / (strategy_rank_count(strategy) / view_size(strategy, view));
}

int32_t view_first_rank(const Strategy *strategy, View view, int32_t element)
{
    Strategy grid = view_grid(strategy, view);
    return strategy_rank(strategy, strategy_coordinates(&grid, element));
}

Position view_position(const Strategy *strategy, View view, int32_t element)
{
    Strategy grid = view_grid(strategy, view);
    Coordinates at = strategy_coordinates(&grid, element);
    return (Position){at.tp + grid.tp * (at.cp + grid.cp * at.dp), at.pp};
}

ElementName view_name(const Strategy *strategy, View view, int32_t element)
{
    Strategy grid = view_grid(strategy, view);
    Coordinates at = strategy_coordinates(&grid, element);
    const struct {
        const char *name;
        int32_t size, at;
    } axes[] = {{"dp", grid.dp, at.dp},
                {"pp", grid.pp, at.pp},
                {"cp", grid.cp, at.cp},
                {"tp", grid.tp, at.tp}};
    ElementName name = {{0}};
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        if (axes[i].size > 1)
            length += (size_t)snprintf(name.text + length, sizeof name.text - length, "%s%s%d",
                                       length ? "-" : "", axes[i].name, axes[i].at);
    return name;
}

void append_rank_run(Text *text, int32_t first, int32_t count)
{
    if (count == 1)
        text_append(text, "%d", first);
    else
        text_append(text, "%d%c%d", first, count == 2 ? ',' : '-', first + count - 1);
}

void view_append_ranks(Text *text, const Strategy *strategy, View view, int32_t element)
{
    int32_t rank_count = strategy_rank_count(strategy);
    if (rank_count == 1)
        return;
    int32_t run_count = view == VIEW_DP && strategy->order == ORDER_TP_CP_DP_PP ? strategy->pp : 1;
    int32_t run_length = rank_count / view_size(strategy, view) / run_count;
    int32_t first = view_first_rank(strategy, view, element);
    for (int32_t run = 0; run < run_count; run++) {
        text_append_bytes(text, ",", run > 0);
        append_rank_run(text, first + run * (rank_count / run_count), run_length);
    }
}
