/* Weights that are written ahead. Writes are counted, so that the test knows when the thread is
 * done, and how much was left for the save. */
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system/process.h"
#include "base/text.h"
#include "ir/elements.h"
#include "onnx_io/input_file.h"
#include "onnx_io/model_file.h"
#include "support/folder.h"
#include "support/testing.h"

enum { WEIGHTS = 3, WEIGHT_BYTES = 5 << 20, ALL_BYTES = WEIGHTS * WEIGHT_BYTES, HEADERS = 1000 };

static atomic_long bytes_written;

ssize_t write(int fd, const void *buf, size_t n)
{
    long length = syscall(SYS_write, fd, buf, n);
    bytes_written += length > 0 ? length : 0;
    return length;
}

typedef struct ahead {
    rg_arena *arena;
    const char *folder, *path;
    rg_model *model;
} ahead;

static long save(const rg_model *model, const char *path, rg_onnx_weights weights)
{
    long before = bytes_written;
    rg_error error;
    if (!rg_onnx_write_file(model, path, (rg_onnx_write_options){weights}, NULL, &error))
        fail_msg("%s", error.message);
    return bytes_written - before;
}

static rg_model *read_model(rg_arena *arena, const char *path)
{
    rg_model *model = rg_onnx_read_file(arena, path, &(rg_error){0});
    assert_non_null(model);
    return model;
}

static rg_model *new_model(rg_arena *arena)
{
    rg_model *model = rg_model_create(arena, 10);
    rg_model_import(model, "", 18);
    for (int i = 0; i < WEIGHTS; i++) {
        rg_tensor *tensor = rg_tensor_new(arena, RG_I32, RG_INTS(WEIGHT_BYTES / 4));
        for (int32_t at = 0; at < tensor->count; at++)
            ((int32_t *)tensor->data)[at] = at * WEIGHTS + i;
        rg_graph_add_initializer(model->graph, rg_sprintf(arena, "w%d", i), tensor);
    }
    return model;
}

static void wait_for(long bytes)
{
    for (int waited = 0; bytes_written < bytes; waited++) {
        assert_true(waited < 60000);
        rg_sleep(1);
    }
}

/* A rewritten model, all of whose weights have been written ahead. */
static ahead written_ahead(rg_arena *arena, rg_onnx_weights weights)
{
    ahead f = {arena, make_folder(arena)};
    rg_handle probe = rg_fs_create_unnamed(f.folder, ALL_BYTES);
    if (probe == RG_NO_HANDLE || !rg_fs_close(probe) || rg_core_count() < 2)
        skip();
    const char *input = rg_sprintf(arena, "%s/in.onnx", make_folder(arena));
    save(new_model(arena), input, RG_ONNX_WEIGHTS_INLINE);
    f.path = rg_sprintf(arena, "%s/out.onnx", f.folder);
    f.model = read_model(rg_arena_child(arena), input);
    f.model->is_rewritten = true;
    bytes_written = 0;
    rg_onnx_prepare_write(f.model, f.path, weights);
    wait_for(ALL_BYTES);
    return f;
}

static void assert_holds_model(const ahead *f, const char *path)
{
    rg_values wanted = f->model->graph->initializers;
    rg_values found = read_model(f->arena, path)->graph->initializers;
    assert_int_equal(found.count, wanted.count);
    for (size_t i = 0; i < wanted.count; i++) {
        assert_string_equal(found.items[i]->name, wanted.items[i]->name);
        assert_true(rg_tensor_equal(found.items[i]->initializer, wanted.items[i]->initializer));
    }
}

static void assert_is_packed_model(const ahead *f)
{
    rg_str wanted;
    assert_true(rg_onnx_write_memory(f->model, f->arena, &wanted, &(rg_error){0}));
    assert_true(rg_str_equal(rg_input_file_map(f->arena, f->path, &(rg_error){0})->bytes, wanted));
}

static void drop_weight(const ahead *f, int index)
{
    rg_value_remove(f->model->graph->initializers.items[index]);
    rg_graph_compact(f->model->graph);
}

static void a_right_guess_leaves_only_the_headers(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    assert_int_equal(count_files(f.folder), 0);
    assert_in_range(save(f.model, f.path, RG_ONNX_WEIGHTS_AUTO), 1, HEADERS);
    assert_is_packed_model(&f);
    assert_int_equal(count_files(f.folder), 1);

    assert_in_range(save(f.model, f.path, RG_ONNX_WEIGHTS_AUTO), ALL_BYTES, ALL_BYTES + HEADERS);
    assert_is_packed_model(&f);
}

static void a_data_file_is_written_ahead_too(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_EXTERNAL);
    assert_in_range(save(f.model, f.path, RG_ONNX_WEIGHTS_EXTERNAL), 1, HEADERS);
    assert_holds_model(&f, f.path);
}

static void a_weight_that_takes_the_place_of_another_is_written(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    drop_weight(&f, 1);
    assert_in_range(save(f.model, f.path, RG_ONNX_WEIGHTS_AUTO), WEIGHT_BYTES,
                    WEIGHT_BYTES + HEADERS);
    assert_is_packed_model(&f);
}

static void a_longer_name_moves_all_that_follows(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    f.model->graph->initializers.items[0]->name = "longer";
    assert_in_range(save(f.model, f.path, RG_ONNX_WEIGHTS_AUTO), ALL_BYTES, ALL_BYTES + HEADERS);
    assert_is_packed_model(&f);
}

static void a_new_plan_starts_where_it_differs(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    drop_weight(&f, 1);
    rg_onnx_write_ahead(f.model);
    wait_for(ALL_BYTES + WEIGHT_BYTES);
    assert_in_range(save(f.model, f.path, RG_ONNX_WEIGHTS_AUTO), 1, HEADERS);
    assert_in_range(bytes_written, 0, ALL_BYTES + WEIGHT_BYTES + HEADERS);
    assert_is_packed_model(&f);
}

static void another_kind_of_save_is_still_right(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_INLINE);
    save(f.model, f.path, RG_ONNX_WEIGHTS_EXTERNAL);
    assert_holds_model(&f, f.path);

    f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    const char *elsewhere = rg_sprintf(*state, "%s/out.onnx", make_folder(*state));
    save(f.model, elsewhere, RG_ONNX_WEIGHTS_AUTO);
    assert_holds_model(&f, elsewhere);
    assert_int_equal(count_files(f.folder), 0);
}

static void a_replaced_file_keeps_its_permissions(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    save(new_model(*state), f.path, RG_ONNX_WEIGHTS_AUTO);
    assert_int_equal(chmod(f.path, 0600), 0);
    assert_in_range(save(f.model, f.path, RG_ONNX_WEIGHTS_AUTO), 1, HEADERS);
    struct stat status;
    assert_int_equal(stat(f.path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void a_model_that_is_never_saved_leaves_nothing(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    int open_files = count_files("/proc/self/fd");
    rg_arena_free(f.model->arena);
    assert_int_equal(count_files("/proc/self/fd"), open_files - 1);
    assert_int_equal(count_files(f.folder), 0);
}

static void a_save_to_memory_gives_the_room_back(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    int open_files = count_files("/proc/self/fd");
    assert_true(rg_onnx_write_memory(f.model, f.arena, &(rg_str){0}, &(rg_error){0}));
    assert_int_equal(count_files("/proc/self/fd"), open_files - 1);
}

static void a_child_process_writes_a_file_of_its_own(void **state)
{
    ahead f = written_ahead(*state, RG_ONNX_WEIGHTS_AUTO);
    const char *other = rg_sprintf(*state, "%s/child.onnx", f.folder);
    pid_t child = fork();
    if (child == 0) {
        rg_onnx_write_options external = {RG_ONNX_WEIGHTS_EXTERNAL};
        _exit(!rg_onnx_write_file(f.model, other, external, NULL, &(rg_error){0}));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_in_range(save(f.model, f.path, RG_ONNX_WEIGHTS_AUTO), 1, HEADERS);
    assert_is_packed_model(&f);
    assert_holds_model(&f, other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_right_guess_leaves_only_the_headers),
        ARENA_TEST(a_data_file_is_written_ahead_too),
        ARENA_TEST(a_weight_that_takes_the_place_of_another_is_written),
        ARENA_TEST(a_longer_name_moves_all_that_follows),
        ARENA_TEST(a_new_plan_starts_where_it_differs),
        ARENA_TEST(another_kind_of_save_is_still_right),
        ARENA_TEST(a_replaced_file_keeps_its_permissions),
        ARENA_TEST(a_model_that_is_never_saved_leaves_nothing),
        ARENA_TEST(a_save_to_memory_gives_the_room_back),
        ARENA_TEST(a_child_process_writes_a_file_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
