/* One shell function, which bash and zsh both run, knows the words. Each shell then offers them. */
#include "api/front_end.h"
#include "cli/arguments.h"
#include "cli/manual/manual.h"

#include <string.h>

static const char BASH_PART[] =
    "_collsim() {\n"
    "    local offer files word=${COMP_WORDS[COMP_CWORD]} at=$((COMP_CWORD - 1))\n"
    "    # Bash cuts --flag=value into three words.\n"
    "    if [[ $word == = ]]; then word=''; elif [[ ${COMP_WORDS[at]} == = ]]; then ((at--)); fi\n"
    "    _collsim_words \"$COMP_CWORD\" \"${COMP_WORDS[1]}\" \"${COMP_WORDS[at]}\" \"$word\"\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$offer\" -- \"$word\")\n"
    "    if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi\n"
    "    if [[ $files ]]; then\n"
    "        compopt -o filenames 2>/dev/null\n"
    "        mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen -f -- \"$word\")\n"
    "    fi\n"
    "}\n"
    "complete -F _collsim collsim\n";

static const char ZSH_PART[] =
    "local offer files\n"
    "_collsim_words $((CURRENT - 1)) \"$words[2]\" \"$words[CURRENT-1]\" \"$words[CURRENT]\"\n"
    "if [[ $offer == *= ]]; then compadd -S '' -- ${=offer}; else compadd -- ${=offer}; fi\n"
    "if [[ -n $files ]]; then _files; fi\n"
    "(( compstate[nmatches] ))\n";

static const char *joined(Pool *pool, const char *const *words)
{
    Text text = {.pool = pool};
    for (; words && *words; words++)
        text_append(&text, "%s%s", text.length ? " " : "", *words);
    return text_string(&text);
}

static const char *values_of(Pool *pool, const Flag *flag)
{
    if (strncmp(flag->placeholder, "KEY=", strlen("KEY=")) != 0)
        return joined(pool, flag->choices ? flag->choices : front_end_names(pool, flag->name));
    Text keys = {.pool = pool};
    const Setting *key;
    for (size_t i = 0; (key = front_end_cluster_key(i)); i++)
        text_append(&keys, "%s%s=", i ? " " : "", key->name);
    return text_string(&keys);
}

/* Free text may be a path; so may a cluster, beside its presets. */
static bool may_be_path(const Flag *flag, const char *values)
{
    static const char *const NUMBERS[] = {"N", "G", "SIZE", "SHARE", "FACTOR", "TIME", NULL};
    return *values ? strcmp(flag->name, "cluster") == 0
                   : word_index(flag->placeholder, NUMBERS) < 0;
}

static void put_command(Text *script, const Command *command)
{
    Pool *pool = script->pool;
    Flags flags = arguments_flags(pool, command);
    Text names = {.pool = pool};
    for (size_t i = 0; i < flags.count; i++) {
        const Flag *flag = &flags.items[i];
        const char *name = text_format(pool, "%s%s", arguments_dashes(flag->name), flag->name);
        text_append(&names, "%s ", name);
        if (!flag->placeholder)
            continue;
        const char *values = values_of(pool, flag);
        text_append(script, "    '%s %s '*) offer='%s'%s ;;\n", command->name, name, values,
                    may_be_path(flag, values) ? " files=yes" : "");
    }
    text_append(script, "    '%s '*' -'*) offer='%s--help' ;;\n", command->name,
                text_string(&names));
    if (strcmp(command->operands, "COLLECTIVE") == 0)
        text_append(script, "    '%s '*) offer='%s' ;;\n", command->name,
                    joined(pool, front_end_names(pool, "bench")));
}

static const char *words_function(Pool *pool)
{
    Text script = {.pool = pool};
    text_append(&script,
                "# _collsim_words POSITION COMMAND PREVIOUS_WORD WORD: sets offer and files.\n"
                "_collsim_words() {\n"
                "    offer='' files=''\n"
                "    if (($1 == 1)) || [[ $2 == help ]]; then\n"
                "        offer='");
    for (const Command *const *command = COMMANDS; *command; command++)
        text_append(&script, "%s ", (*command)->name);
    text_append(&script, "--help --version'\n"
                         "        return\n"
                         "    fi\n"
                         "    case \"$2 $3 $4\" in\n");
    for (const Command *const *command = COMMANDS; *command; command++)
        put_command(&script, *command);
    text_append(&script, "    *) files=yes ;;\n    esac\n}\n");
    return text_string(&script);
}

const char *bash_completion(Pool *pool)
{
    return text_format(pool, "# shellcheck shell=bash\n%s\n%s", words_function(pool), BASH_PART);
}

const char *zsh_completion(Pool *pool)
{
    return text_format(pool, "#compdef collsim\n%s\n%s", words_function(pool), ZSH_PART);
}
