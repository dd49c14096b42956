/* A node on its way from one version of its operator to another: the inputs and attributes that it
 * will have. The node itself stays as it is. */
#ifndef RG_ENGINE_PASSES_RESPELLING_H
#define RG_ENGINE_PASSES_RESPELLING_H

#include "engine/edit/editor.h"
#include "ops/infer.h"

/* The tables of changes cover these opsets. A test holds the second against ONNX's newest. */
enum { RG_OLDEST_OPSET = 11, RG_NEWEST_OPSET = 29 };

typedef struct rg_respelling {
    rg_editor *editor;
    rg_node *node;
    rg_infer in;         /* under the node's own version */
    const rg_schema *to; /* the new one */
    int64_t opset;       /* that the model is taken to */
    rg_values inputs;
    RG_VEC(rg_attr) attrs;
    rg_value *shaped_like; /* if set, the result must be given the shape of this value */
    bool is_changed;
} rg_respelling;

/* It lives in the editor's scratch arena. */
rg_respelling rg_respelling_begin(rg_editor *editor, rg_node *node, const rg_schema *to,
                                  int64_t opset, rg_error *error);

void rg_respell_drop(rg_respelling *r, const char *attr);
void rg_respell_attr(rg_respelling *r, rg_attr attr);
void rg_respell_input(rg_respelling *r, int index, rg_value *value);

/* States the default of the node's own version, if the node relies on it and the other differs. */
void rg_respell_default(rg_respelling *r, const rg_attr_schema *own, const rg_attr_schema *other);

/* The node's outputs, without the absent ones at the end if the new version has no place for them.
 */
int rg_respelled_output_count(const rg_respelling *r);

/* The new node, neither bound nor linked. */
rg_node *rg_respelled_node(const rg_respelling *r);

/* The keys of a standard Attention, past ones included, and the last axis of its mask. */
rg_dim rg_attention_key_count(rg_infer *in);
rg_dim rg_attention_mask_width(rg_infer *in);

/* Sets the version of the standard domain, if it is imported. */
void rg_opsets_set_standard(rg_opsets *opsets, int64_t opset);

#endif
