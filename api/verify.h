/* Builds the public rg_verification. */
#ifndef RG_API_VERIFY_H
#define RG_API_VERIFY_H

#include "api/backend.h"

/* In the call's result arena; NULL on failure. Parts that differ and never ran are one of its
 * notes, and are also named in `unreached`, which is otherwise set to NULL. */
rg_verification *rg_verification_new(rg_call *call, const rg_model *first, const rg_model *second,
                                     const rg_verify_options *options,
                                     const rg_open_backend *backend, const char **unreached);

#endif
