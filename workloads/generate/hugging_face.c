#include "workloads/generate/hugging_face.h"

#include "sim/base/file_kind.h"
#include "sim/base/json_read.h"
#include "sim/base/setting.h"
#include "sim/base/ticks.h"

#include <string.h>

typedef struct {
    Model model;
    int64_t plain_head_size; /* of latent attention: the part without rotary position */
    int64_t shared_ffn;
    int64_t longest_seq;
} Config;

#define NUMBER(key, member, most)                                                                  \
    {                                                                                              \
        key, SETTING_COUNT, offsetof(Config, member), .max = (most)                                \
    }

/* Families spell the same quantity differently. */
static const Setting KEYS[] = {
    NUMBER("num_hidden_layers", model.layers, 4096),
    NUMBER("num_layers", model.layers, 4096),
    NUMBER("n_layer", model.layers, 4096),
    NUMBER("n_layers", model.layers, 4096),
    NUMBER("hidden_size", model.hidden, 1 << 18),
    NUMBER("n_embd", model.hidden, 1 << 18),
    NUMBER("n_embed", model.hidden, 1 << 18),
    NUMBER("d_model", model.hidden, 1 << 18),
    NUMBER("num_attention_heads", model.heads, 4096),
    NUMBER("n_head", model.heads, 4096),
    NUMBER("n_heads", model.heads, 4096),
    NUMBER("num_key_value_heads", model.kv_heads, 4096),
    NUMBER("num_kv_heads", model.kv_heads, 4096),
    NUMBER("head_dim", model.head_size, 1 << 14),
    NUMBER("intermediate_size", model.ffn, 1 << 20),
    NUMBER("ffn_hidden_size", model.ffn, 1 << 20),
    NUMBER("ffn_dim", model.ffn, 1 << 20),
    NUMBER("n_inner", model.ffn, 1 << 20),
    NUMBER("vocab_size", model.vocab, 1 << 24),
    NUMBER("max_position_embeddings", longest_seq, 1 << 30),
    NUMBER("max_seq_len", longest_seq, 1 << 30),
    NUMBER("n_positions", longest_seq, 1 << 30),
    NUMBER("num_local_experts", model.experts, 1 << 14),
    NUMBER("num_experts", model.experts, 1 << 14),
    NUMBER("n_routed_experts", model.experts, 1 << 14),
    NUMBER("num_experts_per_tok", model.topk, 1 << 14),
    NUMBER("moe_intermediate_size", model.expert_ffn, 1 << 20),
    NUMBER("n_shared_experts", model.shared_experts, 64),
    NUMBER("shared_expert_intermediate_size", shared_ffn, 1 << 20),
    NUMBER("first_k_dense_replace", model.dense_layers, 4096),
    NUMBER("q_lora_rank", model.query_rank, 1 << 16),
    NUMBER("kv_lora_rank", model.kv_rank, 1 << 16),
    NUMBER("qk_nope_head_dim", plain_head_size, 1 << 14),
    NUMBER("qk_rope_head_dim", model.rotary_size, 1 << 14),
    NUMBER("v_head_dim", model.value_size, 1 << 14),
    {"tie_word_embeddings", SETTING_FLAG, .offset = offsetof(Config, model.tied_embeddings)},
    {0},
};

static bool is_one_of(const cJSON *root, const char *key, const char *const *words)
{
    return word_index(json_string(root, key), words) >= 0;
}

/* What transformers decides by the model's class, and does not write down. */
static void apply_family(Pool *pool, const char *path, const cJSON *root, Config *config,
                         TextList *warnings)
{
    static const char *const GATED_ACTIVATIONS[] = {"silu", "swiglu", "geglu", NULL};
    static const char *const GEMMAS[] = {"gemma", "gemma2", "gemma3", "gemma3_text", NULL};
    static const char *const GATED_FAMILIES[] = {"llama", "mistral", "mixtral", "deepseek_v3",
                                                 NULL};
    static const char *const LEARNED_POSITIONS[] = {"gpt2", "opt", NULL};
    static const char *const BIASED[] = {"gpt2", "opt", "bloom", "gpt_neox", NULL};
    static const char *const TIED[] = {"gpt2", "opt", "bloom", "mpt", "falcon", NULL};
    Model *model = &config->model;
    bool is_gemma = is_one_of(root, "model_type", GEMMAS);
    model->gated_mlp = is_gemma || is_one_of(root, "model_type", GATED_FAMILIES) ||
                       is_one_of(root, "hidden_act", GATED_ACTIVATIONS);
    model->biases = is_one_of(root, "model_type", BIASED);
    if (!json_member(root, "tie_word_embeddings"))
        model->tied_embeddings = is_gemma || is_one_of(root, "model_type", TIED);
    if (is_one_of(root, "model_type", LEARNED_POSITIONS))
        model->learned_positions = config->longest_seq;
    if (!model->gated_mlp && !model->biases && !is_one_of(root, "model_type", TIED))
        text_list_note(pool, warnings,
                       "%s: neither model_type nor hidden_act shows a gated MLP, so it is taken to "
                       "have two matrices; pass --gated-mlp if it has three",
                       path);
}

static void warn_of_what_is_left_out(Pool *pool, const char *path, const cJSON *root,
                                     TextList *warnings)
{
    static const char *const PERIODS[] = {"moe_layer_freq", "decoder_sparse_step",
                                          "interleave_moe_layer_step"};
    static const char *const FEATURES[] = {"ffn_config",     "attn_config",        "layer_types",
                                           "encoder_layers", "num_decoder_layers", "mamba_d_state"};
    for (size_t i = 0; i < COUNT_OF(PERIODS); i++)
        if (json_number(root, PERIODS[i]) > 1)
            text_list_note(pool, warnings, "%s: %s is not modelled; every layer gets experts", path,
                           PERIODS[i]);
    for (size_t i = 0; i < COUNT_OF(FEATURES); i++)
        if (json_member(root, FEATURES[i]))
            text_list_note(pool, warnings,
                           "%s: %s is not modelled; all layers are plain decoder layers, so check "
                           "the parameter count",
                           path, FEATURES[i]);
}

static bool read_keys(Pool *pool, const JsonFile *json, const cJSON *root, Config *config,
                      Error *error)
{
    for (const cJSON *item = root->child; item; item = item->next) {
        const Setting *key = setting_find(KEYS, item->string);
        if (!key || cJSON_IsNull(item))
            continue;
        const char *text = json_scalar_text(pool, item);
        if (!text)
            error_set(error, ERROR_BAD_INPUT, "it is a list or an object; give one value");
        if (!text || !setting_parse(pool, key, text, config, error))
            return failed_in(error, "%s:%d: %s", json->file->path, json_line(json, item),
                             key->name);
    }
    return true;
}

static bool finish_shape(const char *path, Config *config, Error *error)
{
    enum { USUAL_TRAINING_SEQ = 8192 };
    Model *model = &config->model;
    if (!model->layers || !model->hidden || !model->heads)
        return bad_input(error,
                         "%s:1: num_hidden_layers, hidden_size or num_attention_heads is missing, "
                         "so this is not a transformer's config.json; add them",
                         path);
    model->seq = min_i64(config->longest_seq, USUAL_TRAINING_SEQ);
    if (model->expert_ffn && config->shared_ffn)
        model->shared_experts = config->shared_ffn / model->expert_ffn;
    if (!model->experts)
        model->topk = 0;
    if (!model->kv_rank) {
        model->value_size = 0;
        return true;
    }
    model->head_size = config->plain_head_size + model->rotary_size;
    model->kv_heads = model->heads;
    return config->plain_head_size > 0 ||
           bad_input(error, "%s:1: kv_lora_rank is given without qk_nope_head_dim; add it", path);
}

bool hugging_face_read(Pool *pool, const char *path, Model *model, TextList *warnings, Error *error)
{
    TextFile file;
    JsonFile json;
    if (!text_file_read_as(pool, path, FILE_MODEL, &file, error) ||
        !json_parse(pool, &file, &json, error))
        return false;
    if (!cJSON_IsObject(json.root))
        return bad_input(error, "%s:1: a config.json is one JSON object; check the file", path);
    /* Models that also see or hear keep their language model here. */
    const cJSON *text_config = json_member(json.root, "text_config");
    const cJSON *root = cJSON_IsObject(text_config) ? text_config : json.root;
    const char *family = json_string(root, "model_type");
    Config config = {.model.name = *family ? text_copy(pool, family) : "custom"};
    if (!read_keys(pool, &json, root, &config, error) || !finish_shape(path, &config, error))
        return false;
    apply_family(pool, path, root, &config, warnings);
    warn_of_what_is_left_out(pool, path, root, warnings);
    *model = config.model;
    return true;
}
