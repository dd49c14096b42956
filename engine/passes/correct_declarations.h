/* Corrects the declared shapes that inference contradicts. A checker or a runtime may not have
 * noticed them in the original, but it can follow the shapes of a simpler graph further. */
#ifndef RG_ENGINE_PASSES_CORRECT_DECLARATIONS_H
#define RG_ENGINE_PASSES_CORRECT_DECLARATIONS_H

#include "ir/graph.h"

/* The model is inferred. What the main graph's inputs declare is true by definition. */
void rg_correct_declarations(rg_model *model);

#endif
