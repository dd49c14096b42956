#include "engine/language/print.h"

#include "engine/language/pattern_info.h"

static void print_entry(rg_text *text, const rg_extent *extent)
{
    const rg_source *start = extent->start;
    rg_text_printf(text, "%s# %s:%d\n", text->length ? "\n" : "",
                   rg_escape(text->arena, start->file->name), start->line + 1);
    for (int line = start->line; line <= extent->last_line; line++) {
        rg_str whole = rg_span_place(rg_span_of(&(rg_source){start->file, "", line})).whole_line;
        rg_text_printf(text, "%.*s\n", RG_STR_ARG(whole));
    }
    while (text->data[text->length - 2] == '\n') /* the blank lines after a | block */
        text->data[--text->length] = '\0';
}

static void print_used(rg_text *text, const rg_ruleset *set, const rg_clauses *clauses)
{
    rg_map reached = rg_clauses_reached(text->arena, clauses);
    for (size_t i = 0; i < set->defines.count; i++) {
        const rg_define *define = set->defines.items[i];
        if (clauses != &define->clauses && rg_map_get(&reached, RG_KEY(define->clauses.items[0])))
            print_entry(text, &define->extent);
    }
}

bool rg_ruleset_show(const rg_ruleset *set, const char *name, rg_text *text, rg_error *error)
{
    const rg_rule *rule = rg_ruleset_rule(set, name);
    const rg_define *define = rg_map_get(&set->defines_by_name, rg_str_of(name));
    if (rule || define) {
        print_entry(text, rule ? &rule->extent : &define->extent);
        print_used(text, set, rule ? &rule->cases : &define->clauses);
        return true;
    }
    for (size_t i = 0; i < rg_ruleset_count(set); i++) {
        rg_ruleset_entry pass = rg_ruleset_at(set, i);
        if (!rg_streq(pass.name, name))
            continue;
        rg_text_printf(text, "# %s is one of the engine's passes, written in C.\n# %s\n", name,
                       pass.doc);
        return true;
    }
    return rg_ruleset_require_rule(set, text->arena, name, error) != NULL;
}
