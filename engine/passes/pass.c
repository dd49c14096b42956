#include "engine/passes/pass.h"

const rg_pass *const rg_passes[] = {
    &rg_dead_code_pass,
};

const size_t rg_pass_count = RG_COUNT(rg_passes);
