/* The files under rules/, embedded at build time. */
#ifndef RG_ENGINE_LANGUAGE_SHIPPED_H
#define RG_ENGINE_LANGUAGE_SHIPPED_H

#include "base/span.h"

typedef struct rg_shipped_file {
    const char *path; /* relative to rules/ */
    rg_str text;
} rg_shipped_file;

/* Sorted by path, and ended by one without a path. */
extern const rg_shipped_file rg_shipped_files[];

#endif
