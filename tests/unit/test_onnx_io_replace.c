/* Replacing a model and its data file. The file system's steps are intercepted, so that the test
 * sees every state in which a kill could leave the folder. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ir/elements.h"
#include "onnx_io/model_file.h"
#include "support/folder.h"
#include "support/testing.h"

static const rg_onnx_write_options external = {.weights = RG_ONNX_WEIGHTS_EXTERNAL};

static struct {
    rg_arena *arena;
    const char *path; /* NULL while nothing is watched */
    int renames, failing_rename;
    bool lacks_links, interrupts_reading;
} watched;

/* Every element of every weight equals the number of weights, so old and new cannot mix unseen. */
static rg_model *model_with(rg_arena *arena, int weights, int64_t elements)
{
    rg_model *model = rg_model_create(arena, 10);
    rg_model_import(model, "", 18);
    rg_tensor *tensor = rg_tensor_new(arena, RG_F32, RG_INTS(elements));
    rg_store_reals(tensor, 0, 1, 1, &(double){weights});
    for (int64_t i = 1; i < elements; i++)
        ((float *)tensor->data)[i] = ((float *)tensor->data)[0];
    for (int i = 0; i < weights; i++)
        rg_graph_add_initializer(model->graph, rg_sprintf(arena, "w%d", i), tensor);
    return model;
}

static int weights_in(rg_arena *arena, const char *path)
{
    rg_error error;
    rg_model *model = rg_onnx_read_file(arena, path, &error);
    if (!model) {
        fail_msg("%s", error.message);
        return 0;
    }
    rg_values weights = model->graph->initializers;
    assert_int_equal(rg_tensor_int(weights.items[0]->initializer, 0), weights.count);
    return (int)weights.count;
}

int rename(const char *old, const char *new)
{
    if (watched.path && ++watched.renames == watched.failing_rename) {
        errno = EIO;
        return -1;
    }
    int result = renameat(AT_FDCWD, old, AT_FDCWD, new);
    if (watched.path)
        weights_in(watched.arena, watched.path);
    return result;
}

int link(const char *from, const char *to)
{
    errno = EPERM;
    return watched.lacks_links ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

/* Writes a model with one weight, and watches it. Returns its folder. */
static const char *watch_old_model(rg_arena *arena)
{
    const char *folder = make_folder(arena), *path = rg_sprintf(arena, "%s/m.onnx", folder);
    rg_error error;
    memset(&watched, 0, sizeof watched);
    assert_true(rg_onnx_write_file(model_with(arena, 1, 1000), path, external, NULL, &error));
    watched.arena = arena;
    watched.path = path;
    return folder;
}

static bool write_new_model(rg_onnx_write_options options, rg_error *error)
{
    return rg_onnx_write_file(model_with(watched.arena, 2, 1000), watched.path, options, NULL,
                              error);
}

static void every_step_leaves_a_whole_model(void **state)
{
    for (int lacks_links = 0; lacks_links <= 1; lacks_links++) {
        const char *folder = watch_old_model(*state);
        watched.lacks_links = lacks_links;
        assert_true(write_new_model(external, &(rg_error){0}));
        assert_int_equal(watched.renames, 3);
        assert_int_equal(weights_in(*state, watched.path), 2);
        assert_int_equal(count_files(folder), 2);
    }
}

static void a_failed_step_leaves_a_whole_model(void **state)
{
    for (int lacks_links = 0; lacks_links <= 1; lacks_links++)
        for (int step = 1; step <= 3; step++) {
            watch_old_model(*state);
            watched.lacks_links = lacks_links;
            watched.failing_rename = step;
            rg_error error;
            assert_false(write_new_model(external, &error));
            assert_contains(error.message, "cannot write");
            assert_int_equal(weights_in(*state, watched.path), step == 1 ? 1 : 2);
        }
}

static void a_replaced_data_file_cannot_be_kept(void **state)
{
    watch_old_model(*state);
    rg_error error;
    const rg_model *old = rg_onnx_read_file(*state, watched.path, &error);
    assert_true(write_new_model(external, &error));
    const char *other = rg_sprintf(*state, "%s.other", watched.path);
    assert_false(rg_onnx_write_file(old, other, (rg_onnx_write_options){RG_ONNX_WEIGHTS_KEEP}, NULL,
                                    &error));
    assert_contains(error.message, "has been replaced");
    assert_true(rg_onnx_write_file(old, other, external, NULL, &error));
    assert_int_equal(weights_in(*state, other), 1);
}

/* The reader closes the model's file before it opens the data. */
int close(int fd)
{
    if (watched.interrupts_reading) {
        watched.interrupts_reading = false;
        assert_true(write_new_model(external, &(rg_error){0}));
    }
    return (int)syscall(SYS_close, fd);
}

static void a_reader_never_gets_the_old_model_with_the_new_data(void **state)
{
    watch_old_model(*state);
    watched.interrupts_reading = true;
    assert_int_equal(weights_in(*state, watched.path), 2);
}

static bool count_down(void *context)
{
    return --*(int *)context < 0;
}

static void cancelling_changes_nothing(void **state)
{
    const char *folder = watch_old_model(*state);
    rg_error error;
    int patience = 0;
    while (!write_new_model((rg_onnx_write_options){external.weights, count_down, &(int){patience}},
                            &error)) {
        assert_int_equal(error.fault, RG_FAULT_CANCELLED);
        assert_int_equal(weights_in(*state, watched.path), 1);
        assert_int_equal(count_files(folder), 2);
        patience++;
    }
    assert_true(patience >= 3); /* it is asked for each of the two files, and before renaming */
}

static void past_2_gb_weights_move_out(void **state)
{
    enum { WEIGHTS = 2049, ELEMENTS = 1 << 18 };
    watch_old_model(*state);
    rg_model *model = model_with(*state, WEIGHTS, ELEMENTS);
    rg_error error;
    uint64_t size = 0;
    assert_true(rg_onnx_write_file(model, watched.path, (rg_onnx_write_options){0}, &size, &error));
    assert_in_range(size, 4 * ELEMENTS, 8 * ELEMENTS);
    assert_int_equal(weights_in(*state, watched.path), WEIGHTS);
    assert_int_equal(rg_onnx_source_of(rg_onnx_read_file(*state, watched.path, &error)).size, size);

    assert_false(rg_onnx_write_memory(model, *state, &(rg_str){0}, &error));
    assert_contains(error.message, "2 GB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(every_step_leaves_a_whole_model),
        ARENA_TEST(a_failed_step_leaves_a_whole_model),
        ARENA_TEST(a_replaced_data_file_cannot_be_kept),
        ARENA_TEST(a_reader_never_gets_the_old_model_with_the_new_data),
        ARENA_TEST(cancelling_changes_nothing),
        ARENA_TEST(past_2_gb_weights_move_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
