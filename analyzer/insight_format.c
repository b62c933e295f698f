#include "analyzer/insight_format.h"

const InsightColumn INSIGHT_COLUMNS[TIME_IN_GROUP] = {
    {"Computing", TIME_COMPUTING},
    {"Communication(Not Overlapped)", TIME_NOT_OVERLAPPED},
    {"Overlapped", TIME_OVERLAPPED},
    {"Communication", TIME_COMMUNICATION},
    {"Free", TIME_FREE},
    {"Stage", TIME_STAGE},
    {"Bubble", TIME_BUBBLE},
    {"Communication(Not Overlapped and Exclude Receive)", TIME_NOT_OVERLAPPED_EXCL_RECEIVE},
    {"Preparing", TIME_PREPARING},
};

const char *const INSIGHT_GROUP_LABELS[] = {"tp", "cp", "dp", "pp", "exp", NULL};

const char *const INSIGHT_SIZE_KEYS[] = {
    "tensor_model_parallel_size",   "context_parallel_size",      "data_parallel_size",
    "pipeline_model_parallel_size", "expert_model_parallel_size", NULL,
};
