/* Identity: the smallest record, and the one that the engine itself builds. */
#include "ops/eval.h"

static bool infer_identity(rg_infer *in)
{
    return rg_infer_set_type(in, 0, rg_infer_type(in, 0)) &&
           rg_infer_set_contents(in, 0, rg_infer_contents(in, 0));
}

static bool eval_identity(rg_eval *ev)
{
    ev->outputs[0] = rg_datum_copy(ev->results, ev->inputs[0]);
    return true;
}

const rg_op rg_identity_ops[] = {
    {"Identity", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_identity, .eval = eval_identity},
    {0},
};
