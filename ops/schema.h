/* Operator signatures. The table is generated at build time from onnx.defs and contrib.toml. */
#ifndef RG_OPS_SCHEMA_H
#define RG_OPS_SCHEMA_H

#include "ir/attr.h"

typedef enum rg_arity { RG_REQUIRED, RG_OPTIONAL, RG_VARIADIC } rg_arity;

/* An input or an output. */
typedef struct rg_port {
    const char *name;
    rg_arity arity;
    int group;        /* ports of one group have one type, as ONNX's "T"; -1 when they need not */
    rg_dtypes dtypes; /* of the tensors that it takes, bare or in a container */
    unsigned kinds;   /* 1 << rg_kind for each kind of value that it takes */
} rg_port;

typedef struct rg_attr_schema {
    rg_attr fallback; /* name and kind, and the default if `has_default` */
    bool is_required, has_default;
} rg_attr_schema;

/* One version of one operator. */
typedef struct rg_schema {
    const char *domain, *name;
    int since; /* the opset that introduced this version */
    bool is_deprecated;
    const rg_port *inputs, *outputs;
    const rg_attr_schema *attrs;
    int input_count, output_count, attr_count;
} rg_schema;

/* Sorted by name, then domain, then version. */
extern const rg_schema rg_schemas[];
extern const size_t rg_schema_count;

/* The newest opset of a domain that the table describes, or 0. */
int rg_schema_newest_opset(const char *domain);

/* The version at which a model that lacks the operator's domain imports it. */
int rg_schema_import_version(const rg_schema *schema);

/* The version in force at an opset. NULL if there is none, or the opset is newer than the table. */
const rg_schema *rg_schema_find(const char *domain, const char *name, int64_t opset);

/* All versions of an operator, oldest first. NULL if there are none. */
const rg_schema *rg_schema_versions(const char *domain, const char *name, int *count);

/* The port at a position, allowing for a variadic last one, or NULL. */
const rg_port *rg_schema_input(const rg_schema *schema, int index);
const rg_port *rg_schema_output(const rg_schema *schema, int index);

/* The position of the input with that name, or -1. */
int rg_schema_input_index(const rg_schema *schema, const char *name);
const rg_attr_schema *rg_schema_attr(const rg_schema *schema, const char *name);

#endif
