#include "support/testing.h"

#include "ops/infer.h"

/* A Conv of f32[batch,3,height,8] with f32[4,3,3,5], and the one attribute. */
static rg_infer begin_conv(rg_arena *arena, rg_attr attr)
{
    rg_model *model = rg_model_create(arena, 10);
    rg_model_import(model, "", 22);
    rg_type x = {RG_KIND_TENSOR, RG_F32, rg_shape_from_ints(arena, RG_INTS(0, 3, 0, 8))};
    rg_type w = {RG_KIND_TENSOR, RG_F32, rg_shape_from_ints(arena, RG_INTS(4, 3, 3, 5))};
    x.shape.dims[0] = rg_dim_symbol(model->dims, "batch");
    x.shape.dims[2] = rg_dim_symbol(model->dims, "height");

    rg_node *node = rg_node_new(model->graph, "", "Conv", 2, 1);
    rg_node_set_input(node, 0, rg_graph_add_input(model->graph, "x", x));
    rg_node_set_input(node, 1, rg_graph_add_input(model->graph, "w", w));
    rg_node_input(node, 0)->fact.type = x;
    rg_node_input(node, 1)->fact.type = w;
    rg_node_add_output(node, 0, "y");
    rg_node_set_attr(node, attr);
    rg_node_bind(node);
    return rg_infer_begin(node, arena, RG_NEW(arena, rg_error));
}

static void assert_ints(rg_infer *in, const char *name, rg_ints expected)
{
    rg_ints ints;
    assert_true(rg_infer_ints(in, name, &ints));
    assert_true(rg_ints_equal(ints, expected));
}

static void assert_result(rg_infer *in, const char *shape)
{
    assert_true(rg_infer_run(in));
    assert_string_equal(rg_shape_string(in->arena, in->outputs[0].type.shape), shape);
}

static void absent_lists_have_defaults(void **state)
{
    rg_infer in = begin_conv(*state, (rg_attr){"group", RG_ATTR_INT, .i = 1});
    assert_ints(&in, "kernel_shape", RG_INTS(3, 5));
    assert_ints(&in, "strides", RG_INTS(1, 1));
    assert_ints(&in, "dilations", RG_INTS(1, 1));
    assert_ints(&in, "pads", RG_INTS(0, 0, 0, 0));
    assert_result(&in, "[batch,4,height-2,4]");
}

static void auto_pad_keeps_the_size_and_leaves_pads_without_a_default(void **state)
{
    rg_infer in =
        begin_conv(*state, (rg_attr){"auto_pad", RG_ATTR_STRING, .s = rg_str_of("SAME_UPPER")});
    rg_ints pads;
    assert_false(rg_infer_ints(&in, "pads", &pads));
    assert_result(&in, "[batch,4,height,8]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(absent_lists_have_defaults),
        ARENA_TEST(auto_pad_keeps_the_size_and_leaves_pads_without_a_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
