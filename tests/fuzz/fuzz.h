/* What the fuzz targets share. A target aborts when something that must always hold does not. */
#ifndef RG_TESTS_FUZZ_H
#define RG_TESTS_FUZZ_H

#include "api/regraft.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A folder of this process's own, which holds 4 KiB of external data as weights.bin. */
const char *fuzz_folder(void);

/* The path of a file in that folder with these contents. Each call replaces it. */
const char *fuzz_file(const uint8_t *data, size_t size);

void require(bool holds, const char *what);
void require_success(rg_error *error, const char *what);

/* Frees the error, which must have a message and must not be for lack of memory. */
bool is_refused(rg_error *error);

/* Saves the model, which runs the IR's checker. The bytes must load, and save the same again. */
void require_round_trip(rg_model *model);

#endif
