/* The model reader: what it accepts can be inferred, shown and written back. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rg_model *model;
    if (is_refused(rg_model_load_memory(data, size, fuzz_folder(), &model)))
        return 0;
    rg_buffer *text;
    require_success(rg_model_show(model, &text), "showing");
    rg_buffer_free(text);
    require_round_trip(model);
    rg_model_free(model);
    return 0;
}
