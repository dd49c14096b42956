#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/regraft-fuzz-XXXXXX";
static char weights_path[sizeof folder + 16], input_path[sizeof folder + 16];

static void write_file(const char *path, const void *data, size_t size)
{
    unlink(path); /* some file systems flush a file that is truncated */
    FILE *file = fopen(path, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "writing a file");
}

static void remove_folder(void)
{
    unlink(weights_path);
    unlink(input_path);
    rmdir(folder);
}

const char *fuzz_folder(void)
{
    static const char weights[4096] = {1, 2, 3};
    if (!*input_path) {
        require(mkdtemp(folder) && atexit(remove_folder) == 0, "making a folder");
        snprintf(weights_path, sizeof weights_path, "%s/weights.bin", folder);
        snprintf(input_path, sizeof input_path, "%s/input", folder);
        write_file(weights_path, weights, sizeof weights);
    }
    return folder;
}

const char *fuzz_file(const uint8_t *data, size_t size)
{
    fuzz_folder();
    write_file(input_path, data, size);
    return input_path;
}

void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", what);
    abort();
}

void require_success(rg_error *error, const char *what)
{
    if (error)
        fprintf(stderr, "error: %s\n", rg_error_message(error));
    require(!error, what);
}

bool is_refused(rg_error *error)
{
    if (!error)
        return false;
    if (rg_error_status(error) == RG_STATUS_MEMORY)
        require_success(error, "a small input needs little memory");
    require(*rg_error_message(error), "an error has a message");
    rg_error_free(error);
    return true;
}

void require_round_trip(rg_model *model)
{
    rg_buffer *first, *second;
    rg_model *again;
    require_success(rg_model_save_memory(model, NULL, &first), "saving");
    require_success(rg_model_load_memory(first->data, first->size, NULL, &again), "loading again");
    require_success(rg_model_save_memory(again, NULL, &second), "saving again");
    require(first->size == second->size && memcmp(first->data, second->data, first->size) == 0,
            "saving again gives the same bytes");
    rg_buffer_free(second);
    rg_model_free(again);
    rg_buffer_free(first);
}
