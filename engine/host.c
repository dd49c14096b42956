#include "engine/host.h"

#include "engine/match/builtins/builtins.h"
#include "engine/match/declared_operator.h"
#include "engine/passes/pass.h"

static rg_ruleset_entry pass_at(size_t index)
{
    const rg_pass *pass = rg_passes[index];
    return (rg_ruleset_entry){pass->name, pass->doc, .is_judged = pass->is_judged};
}

rg_language_host rg_engine_host(void)
{
    static const rg_builtin *const builtins[] = {rg_tensor_builtins, rg_list_builtins,
                                                 rg_shape_builtins,  rg_graph_builtins,
                                                 rg_finite_builtins, NULL};
    return (rg_language_host){
        .builtins = builtins,
        .infer_declared = rg_infer_declared,
        .eval_declared = rg_eval_declared,
        .pass_count = rg_pass_count,
        .pass_at = pass_at,
    };
}
