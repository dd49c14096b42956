/* Tests a rule on a model from a file. The model is optimized as usual, with all rules and passes,
 * and the counts must be those that the rule's entry expects. */
#ifndef RG_VERIFY_RULES_REAL_MODEL_H
#define RG_VERIFY_RULES_REAL_MODEL_H

#include "verify/rules/example.h"

rg_mark rg_examine_model(const rg_examiner *examiner, const rg_rule *rule,
                         const rg_model_test *test);

#endif
