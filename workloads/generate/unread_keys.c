#include "workloads/generate/unread_keys.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static bool mentions(const char *key, const char *const *parts)
{
    while (*parts && !strstr(key, *parts))
        parts++;
    return *parts != NULL;
}

static bool is_off(const cJSON *item)
{
    return cJSON_IsNull(item) || cJSON_IsFalse(item) || (cJSON_IsArray(item) && !item->child) ||
           (cJSON_IsNumber(item) && item->valuedouble <= 0);
}

static bool is_short_window(const ReadConfig *config, const char *key, const cJSON *item)
{
    static const char *const WINDOWS[] = {"window", "attention_chunk", NULL};
    static const char *const LAYER_COUNTS[] = {"layers", "pattern", "period", NULL};
    return mentions(key, WINDOWS) && !mentions(key, LAYER_COUNTS) && cJSON_IsNumber(item) &&
           item->valuedouble < (double)config->seq &&
           !cJSON_IsFalse(json_member(config->root, "use_sliding_window"));
}

static bool changes_shape(const ReadConfig *config, const char *key, const cJSON *item)
{
    static const char *const PERIODS[] = {"moe_layer_freq", "moe_layer_interval",
                                          "decoder_sparse_step", "interleave_moe_layer_step", NULL};
    static const char *const SHAPES[] = {"expert",
                                         "moe",
                                         "shared_intermediate",
                                         "mlp_only_layers",
                                         "mlp_hidden",
                                         "multi_query",
                                         "multiquery",
                                         "query_group",
                                         "kv_head",
                                         "key_value_head",
                                         "ffn_config",
                                         "attn_config",
                                         "encoder_layers",
                                         "num_decoder_layers",
                                         "mamba_d_state",
                                         NULL};
    static const char *const TRAINING_ONLY[] = {"loss", "aux",  "dropout", "jitter",
                                                "norm", "scal", NULL};
    if (mentions(key, PERIODS))
        return item->valuedouble != 1;
    if (strcmp(key, "moe_layer_end_index") == 0)
        return item->valuedouble < (double)(config->layers - 1);
    if (strcmp(key, "layer_types") != 0)
        return mentions(key, SHAPES) && !mentions(key, TRAINING_ONLY);
    for (const cJSON *type = item->child; type; type = type->next)
        if (!cJSON_IsString(type) || strcmp(type->valuestring, "full_attention") != 0)
            return true;
    return false;
}

void unread_keys_warn(Pool *pool, const ReadConfig *config, TextList *warnings)
{
    enum { MOST_WARNINGS = 20 };
    for (const cJSON *item = config->root->child; item && warnings->count < MOST_WARNINGS;
         item = item->next) {
        if (is_off(item) || setting_find(config->read_keys, item->string))
            continue;
        char *key = text_copy(pool, item->string);
        text_make_printable(key);
        for (char *at = key; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        if (is_short_window(config, key, item))
            text_list_note(pool, warnings,
                           "%s: %.60s is not modelled; attention spans all %" PRId64
                           " tokens and not %.0f, so its time and FLOPs are too high",
                           config->path, key, config->seq, item->valuedouble);
        else if (changes_shape(config, key, item))
            text_list_note(pool, warnings,
                           "%s: %.60s is not modelled; check the parameter count, and correct the "
                           "shape with flags such as --experts, --topk, --kv-heads and --ffn",
                           config->path, key);
    }
}
