#include "api/verdicts.h"

enum { MOST_NAMED = 5 };

rg_rewrite_verdict rg_verdict_of(const rg_checked *checked)
{
    static const rg_verdict verdicts[] = {[RG_UNCHECKED] = RG_VERDICT_UNCHECKED,
                                          [RG_VERIFIED] = RG_VERDICT_VERIFIED,
                                          [RG_REFUTED] = RG_VERDICT_REFUTED};
    rg_check_result result = checked->result;
    return (rg_rewrite_verdict){checked->rule, checked->node, verdicts[result.verdict],
                                result.reason, result.detail};
}

static void add_offender(rg_text *text, const rg_checked *checked, bool in_detail)
{
    rg_check_result result = checked->result;
    rg_text_printf(text, "\n%s at '%s' is %s: %s", checked->rule,
                   rg_escape(text->arena, checked->node),
                   result.verdict == RG_REFUTED ? "refuted" : "unchecked", result.reason);
    for (const char *line = result.detail; in_detail && line && *line;) {
        size_t length = strcspn(line, "\n");
        rg_text_printf(text, "\n    %.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

/* Returns how many there are. */
static size_t add_offenders(rg_text *text, const rg_checker *checker, rg_check_verdict verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < checker->log.count; i++)
        if (checker->log.items[i].result.verdict == verdict && count++ < MOST_NAMED)
            add_offender(text, &checker->log.items[i], count == 1);
    if (count > MOST_NAMED)
        rg_text_printf(text, "\nand %zu more", count - MOST_NAMED);
    return count;
}

bool rg_require_verified(const rg_checker *checker, rg_arena *scratch, rg_error *error)
{
    rg_text text = {.arena = scratch};
    size_t refuted = add_offenders(&text, checker, RG_REFUTED);
    size_t unchecked = add_offenders(&text, checker, RG_UNCHECKED);
    return refuted + unchecked == 0 ||
           rg_fail_as(error, RG_FAULT_REFUTED,
                      "not every rewrite was verified: %zu refuted, %zu unchecked%s", refuted,
                      unchecked, rg_text_string(&text));
}
