/* Runs a fuzz target on the files that are named, where there is no libFuzzer. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static void replay(const char *path)
{
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "opening the input");
    size_t size = (size_t)ftell(file);
    rewind(file);
    uint8_t *data = malloc(size); /* exactly, so that reading past the end is caught */
    require(data && fread(data, 1, size, file) == size, "reading the input");
    fclose(file);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int count, char **arguments)
{
    require(count > 1, "there are inputs");
    for (int i = 1; i < count; i++) {
        fprintf(stderr, "%s\n", arguments[i]);
        replay(arguments[i]);
    }
    return 0;
}
