/* The values of the rule language. They are small, immutable and passed by value.
 *
 * "Unknown" is the result of whatever cannot be decided or computed. It spreads through every
 * operation, and a guard holds only when it is known to. */
#ifndef RG_ENGINE_MATCH_OBJECT_H
#define RG_ENGINE_MATCH_OBJECT_H

#include "ir/graph.h"

typedef enum rg_object_kind {
    RG_UNBOUND, /* a name without a value yet */
    RG_UNKNOWN,
    RG_NONE,
    RG_INTEGER, /* perhaps symbolic; truth values are 0 and 1 */
    RG_REAL,
    RG_TEXT,
    RG_TYPE,
    RG_TENSOR, /* a value of the graph */
    RG_LIST,
    RG_PARAMETERS, /* what **rest binds */
    RG_DEFERRED,   /* a function of known arguments that could not be computed: it equals itself */
} rg_object_kind;

/* An attribute, or an input by its name in the signature. */
typedef struct rg_parameter {
    const char *name;
    const rg_attr *attr;
    rg_value *input;
} rg_parameter;

typedef struct rg_object {
    rg_object_kind kind;
    int count; /* of `items` or `parameters` */
    union {
        rg_dim integer;
        double real;
        rg_str text;
        rg_dtype dtype;
        rg_value *value;
        const rg_parameter *parameters;
        struct {
            const struct rg_object *items;
            const void *function; /* that is deferred; the items are its arguments */
        };
    };
} rg_object;

typedef enum rg_truth { RG_FALSE, RG_TRUE, RG_MAYBE } rg_truth;

#define RG_UNKNOWN_OBJECT ((rg_object){.kind = RG_UNKNOWN})
#define RG_NONE_OBJECT ((rg_object){.kind = RG_NONE})

rg_object rg_object_of_int(int64_t number);
rg_object rg_object_of_dim(rg_dim dim);
rg_object rg_object_of_real(double number); /* unknown for NaN */
rg_object rg_object_of_text(rg_str text);
rg_object rg_object_of_dtype(rg_dtype dtype);
rg_object rg_object_of_truth(rg_truth truth);
rg_object rg_object_of_value(rg_value *value); /* none for NULL */

/* Each is unknown if an item is. */
rg_object rg_object_of_list(const rg_object *items, int count);
rg_object rg_object_of_ints(rg_arena *arena, rg_ints ints);
rg_object rg_object_of_dims(rg_arena *arena, rg_shape list);

/* The elements of a small constant, or a value's symbolic contents, as a flat list. */
rg_object rg_object_of_elements(rg_arena *arena, const rg_value *value);

/* Each is false for an object of another kind, and for symbolic integers. */
bool rg_object_to_int(rg_object object, int64_t *number);
bool rg_object_to_real(rg_object object, double *number);
bool rg_object_to_ints(rg_arena *arena, rg_object object, rg_ints *ints);

/* Has no rank unless the object is a list of integers. */
rg_shape rg_object_to_dims(rg_arena *arena, rg_object object);

/* As in Python: none, zero and what is empty are false. */
rg_truth rg_object_truth(rg_dims *dims, rg_object object);

/* Two tensors are equal when they are one value, or small constants with the same elements. */
rg_truth rg_object_equal(rg_dims *dims, rg_object a, rg_object b);
rg_truth rg_object_less(rg_dims *dims, rg_object a, rg_object b);

static inline rg_truth rg_truth_not(rg_truth truth)
{
    return truth == RG_MAYBE ? RG_MAYBE : truth == RG_FALSE;
}

static inline rg_truth rg_truth_and(rg_truth a, rg_truth b)
{
    return a == RG_FALSE || b == RG_FALSE ? RG_FALSE : a == RG_TRUE ? b : RG_MAYBE;
}

/* A tensor prints as its type, and its elements if they are few and known. */
void rg_object_print(rg_text *text, rg_object object);

#endif
