#include "cli/command.h"
#include "cli/handles.h"
#include "cli/print.h"
#include "sim/base/quantity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SCREEN_ROWS = 16, EXCERPT_ROWS = 8, MOST_CULPRITS = 8, RANKS_WIDTH = 16, CELL_WIDTH = 11 };

typedef struct {
    cs_analysis_options options;
    int view; /* into VIEW_CHOICES */
    const char *report_path;
} Flags;

/* After the first, in the order of cs_view. */
static const char *const VIEW_CHOICES[] = {"auto", "tp", "cp", "pp", "dp", NULL};

#define SIZE_FLAG(axis, text)                                                                      \
    {                                                                                              \
        .name = #axis, .type = SETTING_COUNT, .offset = offsetof(Flags, options.axis), .min = 1,   \
        .placeholder = "N", .help = (text)                                                         \
    }

static const Setting FLAGS[] = {
    SIZE_FLAG(tp, "tensor-parallel size (each size defaults to what the files record, or else 1)"),
    SIZE_FLAG(cp, "context-parallel size"),
    SIZE_FLAG(dp, "data-parallel size (default: what the other sizes leave)"),
    SIZE_FLAG(pp, "pipeline stages"),
    SIZE_FLAG(ep, "expert-parallel size"),
    {.name = "order",
     .type = SETTING_TEXT,
     .offset = offsetof(Flags, options.order),
     .placeholder = "ORDER",
     .help = "tp-cp-dp-pp, tp-cp-pp-dp, or a framework: megatron-lm, megatron-lm-pp-dp, mindspeed, "
             "vllm or mindie-llm"},
    {.name = "step",
     .type = SETTING_TEXT,
     .offset = offsetof(Flags, options.step),
     .placeholder = "STEP",
     .help = "a step's number, last (default), or all for their sum"},
    {.name = "overlap-slowdown",
     .type = SETTING_TEXT,
     .offset = offsetof(Flags, options.overlap_slowdown),
     .placeholder = "SHARE",
     .help = "the speed that compute loses beside communication, such as 30% (default: what the "
             "files record, or else what the times point to)"},
    {.name = "view",
     .type = SETTING_CHOICE,
     .offset = offsetof(Flags, view),
     .choices = VIEW_CHOICES,
     .placeholder = "VIEW",
     .help = "list all of one view: tp (ranks), cp (TP groups), pp (stages of replicas) or dp "
             "(replicas); by default, the finest that fits the screen"},
    {.name = "report",
     .type = SETTING_TEXT,
     .offset = offsetof(Flags, report_path),
     .placeholder = "FILE",
     .help = "write an HTML page"},
    {0},
};

typedef struct {
    const char *title;
    const char *key;
} Column;
enum { COLUMN_COUNT = 5 };

#define BLOCK_COLUMNS                                                                              \
    {                                                                                              \
        {"compute", "computing_max"}, {"its range", "computing_range"},                            \
            {"exposed", "not_overlapped_max"}, {"free", "free_max"}, {"total", "total_max"},       \
    }

static const struct {
    const char *elements;
    const char *figures;
    Column columns[COLUMN_COUNT];
} VIEWS[] = {
    [CS_VIEW_TP] = {"ranks",
                    "",
                    {{"compute", "computing"},
                     {"overlapped", "overlapped"},
                     {"exposed", "not_overlapped"},
                     {"bubble", "bubble"},
                     {"free", "free"}}},
    [CS_VIEW_CP] = {"TP groups", ", longest times in each", BLOCK_COLUMNS},
    [CS_VIEW_PP] = {"stages of replicas", ", longest times in each", BLOCK_COLUMNS},
    [CS_VIEW_DP] = {"replicas",
                    ", longest times summed over stages",
                    {{"compute", "computing_sum_of_max"},
                     {"comm", "communication_sum_of_max"},
                     {"exposed", "not_overlapped_sum_of_max"},
                     {"free", "free_sum_of_max"}}},
};

static Formatted duration(double time_us)
{
    return isnan(time_us) ? (Formatted){"-"} : format_duration(time_us * 1000);
}

static void print_findings(const cJSON *result)
{
    const cJSON *finding = json_member(result, "findings")->child;
    puts(finding->valuestring);
    const cJSON *culprit = json_member(result, "culprits")->child;
    for (int i = 0; culprit && i < MOST_CULPRITS; i++, culprit = culprit->next)
        printf("  rank %.0f %s\n", json_number(culprit, "rank"), json_string(culprit, "evidence"));
    if (culprit)
        puts("  (--json lists the rest)");
    for (finding = finding->next; finding; finding = finding->next)
        puts(finding->valuestring);

    const cJSON *strategy = json_member(result, "strategy");
    printf("\n%s ranks:", format_count((int64_t)json_number(result, "gpus")).text);
    for (const cJSON *size = strategy->child; cJSON_IsNumber(size); size = size->next)
        printf(" %s=%d", size->string, size->valueint);
    printf(", order %s, step %s\n", json_string(strategy, "order"), json_string(result, "step"));
}

static double indicator(const cJSON *element, const char *key)
{
    return json_number(json_member(element, "indicators"), key);
}

typedef struct {
    const cJSON *element;
    double compute_us;
} Row;

static int compare_compute(const void *left, const void *right)
{
    const Row *a = left;
    const Row *b = right;
    if (a->compute_us != b->compute_us)
        return a->compute_us > b->compute_us ? -1 : 1;
    return (int)(json_number(a->element, "index") - json_number(b->element, "index"));
}

/* A replica's ranks are a run for each stage, so only whole runs are kept. */
static const char *shortened(Pool *pool, const char *ranks)
{
    if (strlen(ranks) <= RANKS_WIDTH)
        return ranks;
    int length = RANKS_WIDTH - 4;
    while (length > 0 && ranks[length] != ',')
        length--;
    return text_format(pool, "%.*s,...", length ? length : (int)strcspn(ranks, ","), ranks);
}

static void print_view(Pool *pool, const cJSON *elements, cs_view view, bool must_fit)
{
    const Column *columns = VIEWS[view].columns;
    ARRAY(Row) rows = {0};
    int name_width = (int)strlen("name");
    for (const cJSON *element = elements->child; element; element = element->next) {
        array_push(pool, &rows, (Row){element, fmax(-1, indicator(element, columns[0].key))});
        name_width = (int)fmax(name_width, (double)strlen(json_string(element, "name")));
    }
    printf("View %s: ", VIEW_CHOICES[view + 1]);
    if (must_fit && rows.count > SCREEN_ROWS) {
        printf("the %d that compute longest of %s ", EXCERPT_ROWS,
               format_count((int64_t)rows.count).text);
        qsort(rows.items, rows.count, sizeof(Row), compare_compute);
        rows.count = EXCERPT_ROWS;
    }
    printf("%s%s\n  %-*s  %-*s", VIEWS[view].elements, VIEWS[view].figures, name_width, "name",
           RANKS_WIDTH, "ranks");
    for (int i = 0; i < COLUMN_COUNT && columns[i].key; i++)
        printf("%*s", CELL_WIDTH, columns[i].title);
    for (size_t row = 0; row < rows.count; row++) {
        const cJSON *element = rows.items[row].element;
        const char *name = json_string(element, "name");
        printf("\n  %-*s  %-*s", name_width, *name ? name : "all", RANKS_WIDTH,
               shortened(pool, json_string(element, "ranks")));
        for (int i = 0; i < COLUMN_COUNT && columns[i].key; i++)
            printf("%*s", CELL_WIDTH, duration(indicator(element, columns[i].key)).text);
    }
    putchar('\n');
}

static void print_insight_findings(const cJSON *result, const char *level)
{
    const cJSON *advice = json_member(result, "advice")->child;
    printf("\nSpreads above 5%% of a step:%s", advice ? "" : " none");
    for (; advice; advice = advice->next)
        printf(" %s %s%s", advice->string, duration(advice->valuedouble).text,
               advice->next ? "," : "");
    const cJSON *suspects = json_member(json_member(result, "slow_ranks"), level);
    const cJSON *suspect = json_member(suspects, "top")->child;
    if (!suspect)
        printf("\nDrill-down by group times: %s\n", cJSON_IsTrue(json_member(suspects, "matched"))
                                                        ? "no suspects"
                                                        : "no times to go by");
    else
        puts("\nDrill-down by group times (it lists a slow rank's neighbours too):");
    for (; suspect; suspect = suspect->next) {
        printf("  %s (%s %.0f) waits less by", json_string(suspect, "name"),
               strcmp(level, "tp") == 0 ? "rank" : "element", json_number(suspect, "index"));
        for (const cJSON *sync = json_member(suspect, "name")->next; sync; sync = sync->next)
            printf(" %s in %.2s%s", duration(sync->valuedouble).text, sync->string,
                   sync->next ? "," : "\n");
    }
}

static cs_view view_that_fits(const cs_analysis *analysis)
{
    cs_view view = CS_VIEW_TP;
    while (view < CS_VIEW_DP && (cs_analysis_view_size(analysis, view) > SCREEN_ROWS ||
                                 cs_analysis_view_size(analysis, view) == 0))
        view++;
    /* One row says nothing, so an excerpt of a finer view is better. */
    while (view > CS_VIEW_TP && cs_analysis_view_size(analysis, view) <= 1)
        view--;
    return view;
}

static bool analyze(const Invocation *invocation, Error *error)
{
    const Flags *flags = invocation->flags;
    cs_analysis *analysis = cs_analyze(invocation->operands.items[0], &flags->options, error);
    if (!analysis)
        return false;
    own_analysis(invocation->pool, analysis);
    cs_view view = flags->view        ? (cs_view)(flags->view - 1)
                   : invocation->json ? CS_VIEW_ALL
                                      : view_that_fits(analysis);
    const char *text = cs_analysis_json(analysis, view, error);
    /* With --json only the warnings are read back, and the smallest view has them too. */
    const char *read_back =
        text && invocation->json ? cs_analysis_json(analysis, CS_VIEW_DP, error) : text;
    if (!read_back ||
        (flags->report_path && !cs_analysis_write_report(analysis, flags->report_path, error)))
        return false;
    const cJSON *result = print_parse(invocation->pool, read_back);
    if (invocation->json) {
        fputs(text, stdout);
    } else {
        print_findings(result);
        print_view(invocation->pool, json_member(result, "views")->child, view, !flags->view);
        print_insight_findings(result, flags->view && view != CS_VIEW_DP ? VIEW_CHOICES[flags->view]
                                                                         : "tp");
    }
    print_warnings(result);
    return true;
}

const Command analyze_command = {
    .name = "analyze",
    .summary =
        "Fold a run's or a profile's ranks along the parallel strategy, and name the slow ones",
    .operands = "DIR|FILE.csv",
    .example = "collsim analyze run1 --report run1.html",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAGS,
    .flags_bytes = sizeof(Flags),
    .run = analyze,
};
