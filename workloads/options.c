#include "workloads/options.h"

#define FIELD(member) .offset = offsetof(WorkloadOptions, member)

const Setting WORKLOAD_FLAGS[] = {
    {"gpus", SETTING_COUNT, FIELD(gpus), .min = 1, .max = MAX_RANKS, .placeholder = "N",
     .help = "GPUs in the job; changes the data-parallel size, and with it the global batch"},
    {"order", SETTING_CHOICE, FIELD(order), .choices = RANK_ORDER_NAMES, .placeholder = "ORDER",
     .help = "rank order, fastest axis first: tp-cp-dp-pp (default) or tp-cp-pp-dp"},
    {"time-unit", SETTING_TEXT, FIELD(time_unit), .placeholder = "UNIT",
     .help = "ns, us or ms, for a file that declares no time_unit (default ns, as AICB writes)"},
    {"literal", SETTING_FLAG, FIELD(literal),
     .help = "every rank walks every row as written, with no pipeline, as SimAI does"},
    {"repair", SETTING_FLAG, FIELD(repair),
     .help = "mend the known defects of AICB's generator, and list what changed"},
    {"schedule", SETTING_TEXT, FIELD(schedule), .placeholder = "NAME",
     .help = "1f1b, gpipe, interleaved or zero-bubble (default: the file's, or else 1f1b)"},
    {"chunks", SETTING_COUNT, FIELD(chunks), .min = 1, .max = 1024, .placeholder = "N",
     .help = "model chunks per pipeline stage; above 1 implies --schedule interleaved"},
    {"seq-spread", SETTING_FRACTION, FIELD(seq_spread), .max = 1, .placeholder = "SHARE",
     .help = "standard deviation of the sequence length between micro-batches, such as 20%"},
    {"expert-skew", SETTING_FRACTION, FIELD(expert_skew), .max = 4, .placeholder = "SHARE",
     .help = "standard deviation of the load between the ranks of an expert group, such as 30%"},
    {0},
};
