/* The verdicts on rewrites, as the public interface gives them. */
#ifndef RG_API_VERDICTS_H
#define RG_API_VERDICTS_H

#include "api/regraft.h"
#include "verify/rewrites/checker.h"

/* Its strings are the log's. */
rg_rewrite_verdict rg_verdict_of(const rg_checked *checked);

/* Fails as refuted, naming the first few, unless every rewrite was verified. */
bool rg_require_verified(const rg_checker *checker, rg_arena *scratch, rg_error *error);

#endif
