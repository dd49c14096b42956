#include "engine/language/example.h"

#include <ctype.h>
#include <stdlib.h>

#include "engine/language/lexer.h"
#include "engine/language/pattern_info.h"
#include "engine/language/resolve.h"
#include "ir/print.h"
#include "ops/schema.h"

enum { DEFAULT_OPSET = 21 };

static const char DEFAULT_TARGET[] = "onnxruntime";

/* Cuts `*front` at the last `sign` outside strings, and gives what follows it. */
static bool cut_at(rg_span *front, const char *sign, rg_span *back)
{
    rg_span whole = *front;
    size_t length = strlen(sign);
    for (rg_lexer lexer = rg_lexer_start(whole); lexer.kind != RG_TOKEN_END;
         rg_lexer_next(&lexer)) {
        int start = lexer.token.start;
        bool is_whole = lexer.kind != RG_TOKEN_WORD || lexer.token.end == start + (int)length;
        if (is_whole && strncmp(whole.source->text + start, sign, length) == 0) {
            front->end = start;
            *back = (rg_span){whole.source, start + (int)length, whole.end};
        }
    }
    return front->end != whole.end;
}

static rg_span trimmed(rg_span span)
{
    while (span.start < span.end && isspace((unsigned char)span.source->text[span.start]))
        span.start++;
    while (span.start < span.end && isspace((unsigned char)span.source->text[span.end - 1]))
        span.end--;
    return span;
}

static bool read_opset(rg_arena *arena, rg_span span, const char *digits, int *opset,
                       rg_error *error)
{
    char *end;
    long number = strtol(digits, &end, 10);
    int newest = rg_schema_newest_opset("");
    if (*end || number < 1 || number > newest)
        return rg_span_fail(arena, error, span, "expected an opset from 1 to %d, not '%s'", newest,
                            digits);
    *opset = (int)number;
    return true;
}

/* `target/opset`, or either alone. */
static bool read_setting(rg_arena *arena, rg_span span, rg_example *example, rg_error *error)
{
    const rg_ruleset *set = example->set;
    char *name = rg_strdup(arena, rg_span_text(span)), *slash = strrchr(name, '/');
    if (!slash && isdigit((unsigned char)*name))
        return read_opset(arena, span, name, &example->opset, error);
    if (slash)
        *slash = '\0';
    rg_error cause;
    example->target = rg_ruleset_choose_target(set, arena, name, &cause);
    if (!example->target)
        return rg_span_fail(arena, error, span, "%s", cause.message);
    return !slash || read_opset(arena, span, slash + 1, &example->opset, error);
}

static bool split(rg_arena *arena, rg_span graph, rg_example *example, bool fires, rg_error *error)
{
    const rg_ruleset *set = example->set;
    rg_span claim, setting;
    if (!cut_at(&graph, fires ? "=>" : "because", &claim))
        return rg_span_fail(arena, error, graph, "expected '%s'",
                            fires ? "graph => pattern" : "graph because reason");
    if (cut_at(&claim, "on", &setting) && !read_setting(arena, trimmed(setting), example, error))
        return false;

    example->graph.result = rg_parse(arena, graph, error);
    if (!example->graph.result || !rg_resolve_example(set, arena, &example->graph, error))
        return false;
    if (!fires) {
        example->reason = trimmed(claim);
        return true;
    }
    example->expected.pattern = rg_parse(arena, claim, error);
    return example->expected.pattern && rg_resolve_example(set, arena, &example->expected, error);
}

/* The first that lists the most of the declared operators which the rule emits. */
static const rg_target *default_target(const rg_ruleset *set, rg_arena *arena, const rg_rule *rule)
{
    rg_exprs calls = rg_declared_calls(arena, set, &rule->cases);
    const rg_target *best = rg_ruleset_target(set, DEFAULT_TARGET);
    for (size_t i = 0, most = 0; most < calls.count && i < set->targets.count; i++) {
        const rg_target *target = rg_ruleset_target(set, set->targets.items[i]->name);
        size_t listed = 0;
        for (size_t j = 0; j < calls.count; j++)
            listed += rg_target_types(target, rg_op_spelling(arena, calls.items[j]->domain,
                                                             calls.items[j]->name)) != 0;
        if (listed > most) {
            best = target;
            most = listed;
        }
    }
    return best;
}

rg_example *rg_example_parse(const rg_ruleset *set, rg_arena *arena, const rg_rule *rule,
                             const rg_source *source, bool fires, rg_error *error)
{
    rg_example *example = RG_NEW(arena, rg_example);
    *example =
        (rg_example){set, .target = default_target(set, arena, rule), .opset = DEFAULT_OPSET};
    return split(arena, rg_span_of(source), example, fires, error) ? example : NULL;
}
