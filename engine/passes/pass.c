#include "engine/passes/pass.h"

const rg_pass *const rg_passes[] = {
    &rg_inline_pass,
    &rg_dead_code_pass,
    &rg_constant_if_pass,
    &rg_constant_nodes_pass,
    &rg_duplicate_weights_pass,
    &rg_transposed_weights_pass,
    &rg_fold_pass,
    &rg_common_nodes_pass,
    &rg_common_sizes_pass,
    &rg_move_transposes_pass,
    &rg_merge_appends_pass,
    &rg_hide_invalid_pass,
    &rg_write_shapes_pass,
    &rg_lower_opset_pass,
};

const size_t rg_pass_count = RG_COUNT(rg_passes);

size_t rg_pass_entry(const rg_pass *pass)
{
    size_t entry = 0;
    while (rg_passes[entry] != pass)
        entry++;
    return entry;
}
