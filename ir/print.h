/* Graphs as text, in the syntax of the rule language. Names are escaped for terminals. */
#ifndef RG_IR_PRINT_H
#define RG_IR_PRINT_H

#include "ir/graph.h"

void rg_print_model(rg_text *text, const rg_model *model);
void rg_print_functions(rg_text *text, const rg_model *model);
void rg_print_graph(rg_text *text, const rg_graph *graph);

/* One line without its newline, unless the node has subgraphs: `y = Softmax(x, axis=1)`. */
void rg_print_node(rg_text *text, const rg_node *node);

/* The same, with the types of its outputs in a comment. */
void rg_print_typed_node(rg_text *text, const rg_node *node);

/* Such as `axis=1`. */
void rg_print_attr(rg_text *text, const rg_attr *attr);

/* "MatMul", "ms.FusedMatMul" for com.microsoft, otherwise "domain.Name". */
const char *rg_op_spelling(rg_arena *arena, const char *domain, const char *op_type);

/* The elements of a small tensor, such as "[1,2]" or "0.5"; "..." for a large one. */
void rg_print_tensor(rg_text *text, const rg_tensor *tensor);

#define RG_MICROSOFT_DOMAIN "com.microsoft"

#endif
