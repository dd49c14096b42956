/* What stands behind the public rg_report. It copies all that it keeps, and owns its arena. */
#ifndef RG_API_REPORT_H
#define RG_API_REPORT_H

#include "api/regraft.h"
#include "engine/edit/journal.h"
#include "engine/optimize.h"
#include "verify/changes.h"
#include "verify/replay/replay.h"
#include "verify/rewrites/checker.h"

typedef enum rg_timing {
    RG_TIME_READING,
    RG_TIME_REWRITING,
    RG_TIME_CHECKING,  /* of each rewrite, and the replay */
    RG_TIME_VERIFYING, /* of the whole model */
    RG_TIME_CONVERTING,
    RG_TIME_WRITING,
    RG_TIME_COUNT
} rg_timing;

extern const char *const rg_timing_names[RG_TIME_COUNT];

enum { RG_VERDICT_COUNT = RG_VERDICT_REFUTED + 1 };

extern const char *const rg_verdict_names[RG_VERDICT_COUNT];

/* A pass or rule that fired or was refuted. */
typedef struct rg_report_entry {
    rg_rule_info info;
    rg_rule_count count;
    size_t verdicts[RG_VERDICT_COUNT];
    size_t removed, added;       /* nodes */
    const rg_snapshot *snapshot; /* or NULL */
} rg_report_entry;

/* A change that was made, or a rewrite that was refuted. */
typedef struct rg_report_event {
    const rg_report_entry *entry;
    const rg_rewrite_verdict *verdict; /* NULL for a pass */
    rg_noted_nodes removed, added;
} rg_report_event;

struct rg_report {
    rg_arena *arena;
    const char *input, *output; /* paths; NULL for memory */
    const char *target;
    rg_totals totals;
    double seconds[RG_TIME_COUNT];
    RG_VEC(rg_operator_count *) operators;
    rg_map operators_by_name;
    RG_VEC(rg_report_entry *) entries; /* in the rule set's order */
    RG_VEC(rg_rule_count *) fired;     /* the counts of those that did */
    RG_VEC(rg_rule_hint) hints, default_hints;
    RG_VEC(rg_report_event) events;
    RG_VEC(rg_rewrite_verdict) verdicts;
    const rg_verification *verification; /* in the arena; or NULL */
    const rg_placement *placement;       /* likewise */
    const rg_replay *replay;             /* likewise */
    const rg_conversion *conversion;     /* likewise */
    RG_VEC(rg_output_error) output_errors;
    RG_VEC(rg_kept_node) kept;
    RG_VEC(rg_output_change) changes;
};

/* Notes what a model is like that is about to be optimized. */
rg_report *rg_report_begin(rg_arena *arena, const rg_model *model, const char *target);

/* Of a run that has ended. The journal's changes and the checker's log are in the report's arena.
 */
typedef struct rg_run_record {
    const rg_ruleset *rules;
    rg_outcome outcome;
    rg_journal journal;
    rg_checker checker;
    rg_replay_result replay;
    rg_change_check changes;
} rg_run_record;

void rg_report_finish(rg_report *report, const rg_model *model, rg_run_record *record);

/* `path` is NULL for memory. */
void rg_report_note_output(rg_report *report, const char *path, uint64_t bytes, double seconds);

#endif
