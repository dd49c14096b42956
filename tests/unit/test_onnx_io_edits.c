/* What is written after the IR has changed, and what the reader tells the IR. */
#include "base/random.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "ir/elements.h"
#include "onnx_io/model_file.h"
#include "onnx_io/wire.h"
#include "support/testing.h"

#define BLANK(arena, name) rg_wire_copy(arena, &onnx__##name##__descriptor, NULL)

static rg_model *read_bytes(rg_arena *arena, rg_str bytes)
{
    rg_error error;
    rg_model *model = rg_onnx_read_memory(arena, bytes, NULL, &error);
    if (!model || !rg_model_check(model, &error))
        fail_msg("%s", error.message);
    return model;
}

static rg_str bytes_of(const rg_model *model)
{
    rg_error error;
    rg_str bytes = {0};
    assert_true(rg_onnx_write_memory(model, model->arena, &bytes, &error));
    return bytes;
}

static Onnx__ModelProto *written(const rg_model *model)
{
    rg_error error;
    return rg_wire_unpack(model->arena, &onnx__model_proto__descriptor, bytes_of(model), NULL,
                          &error);
}

static rg_model *read_proto(rg_arena *arena, const Onnx__ModelProto *proto)
{
    return read_bytes(arena, rg_wire_pack(arena, &proto->base));
}

static rg_type matrix(rg_arena *arena, rg_dim rows, rg_dim columns)
{
    rg_shape shape = rg_shape_new(arena, 2);
    shape.dims[0] = rows;
    shape.dims[1] = columns;
    return (rg_type){RG_KIND_TENSOR, RG_F32, shape};
}

static rg_value *add_node(rg_graph *graph, const char *op_type, rg_value *input, const char *name)
{
    rg_node *node = rg_node_new(graph, "", op_type, 1, 1);
    rg_node_set_input(node, 0, input);
    rg_graph_insert(node, NULL);
    return rg_node_add_output(node, 0, name);
}

/* x -> a -> b -> y, all f32[n,3], and an initializer w. Inputs and value_info have doc strings. */
static Onnx__ModelProto *chain(rg_arena *arena, int64_t ir_version)
{
    rg_model *model = rg_model_create(arena, ir_version);
    rg_model_import(model, "", 18);
    rg_type type = matrix(arena, rg_dim_symbol(model->dims, "n"), rg_dim_of(3));
    rg_value *a = add_node(model->graph, "Neg", rg_graph_add_input(model->graph, "x", type), "a");
    rg_value *b = add_node(model->graph, "Abs", a, "b");
    a->declared = b->declared = type;
    rg_graph_add_output(model->graph, add_node(model->graph, "Relu", b, "y"))->declared = type;
    rg_graph_add_initializer(model->graph, "w", rg_tensor_from_ints(arena, RG_I64, RG_INTS(4, 5)));

    Onnx__ModelProto *proto = written(model);
    assert_int_equal(proto->graph->n_value_info, 2);
    proto->graph->input[0]->doc_string = "about x";
    proto->graph->value_info[0]->doc_string = "about a";
    return proto;
}

static Onnx__TensorShapeProto__Dimension *dim_of(const Onnx__ValueInfoProto *info, int axis)
{
    return info->type->tensor_type->shape->dim[axis];
}

static void a_changed_type_keeps_the_rest(void **state)
{
    Onnx__ModelProto *proto = chain(*state, 10);
    dim_of(proto->graph->input[0], 0)->denotation = "DATA_BATCH";
    rg_model *model = read_proto(*state, proto);
    model->graph->inputs.items[0]->declared = matrix(*state, rg_dim_of(8), rg_dim_of(3));

    const Onnx__ValueInfoProto *input = written(model)->graph->input[0];
    assert_int_equal(dim_of(input, 0)->dim_value, 8);
    assert_string_equal(dim_of(input, 0)->denotation, "DATA_BATCH");
    assert_string_equal(input->doc_string, "about x");
}

static void expressions_are_spelled_and_fresh_symbols_are_not(void **state)
{
    rg_model *model = read_proto(*state, chain(*state, 10));
    rg_dim twice = rg_dim_mul(model->dims, rg_dim_of(2), rg_dim_symbol(model->dims, "n"));
    model->graph->first->outputs[0]->declared = matrix(*state, twice, rg_dim_fresh(model->dims));

    const Onnx__ValueInfoProto *info = written(model)->graph->value_info[0];
    assert_string_equal(dim_of(info, 0)->dim_param, "2*n");
    assert_int_equal(dim_of(info, 1)->value_case, 0);
}

static void every_kind_of_type_is_written(void **state)
{
    for (rg_kind kind = RG_KIND_TENSOR; kind < RG_KIND_OTHER; kind++) {
        rg_model *model = read_proto(*state, chain(*state, 10));
        rg_type type = matrix(*state, rg_dim_of(1), RG_UNKNOWN_DIM);
        type.kind = kind;
        model->graph->inputs.items[0]->declared = type;
        rg_model *again = read_bytes(*state, bytes_of(model));
        assert_true(rg_type_identical(again->graph->inputs.items[0]->declared, type));
    }
}

static void placeholders_are_unknown(void **state)
{
    char *spellings[] = {"", "?", "*", "-1", "None", "unk"};
    for (size_t i = 0; i < RG_COUNT(spellings); i++) {
        Onnx__ModelProto *proto = chain(*state, 10);
        dim_of(proto->graph->input[0], 0)->dim_param = spellings[i];
        dim_of(proto->graph->input[0], 1)->dim_value = -1;
        rg_shape shape = read_proto(*state, proto)->graph->inputs.items[0]->declared.shape;
        assert_false(rg_dim_is_known(shape.dims[0]) || rg_dim_is_known(shape.dims[1]));
    }
}

static void value_info_follows_renames_and_removals(void **state)
{
    rg_model *model = read_proto(*state, chain(*state, 10));
    rg_node *neg = model->graph->first, *abs = neg->next;
    neg->outputs[0]->name = "b";
    rg_value_replace_uses(abs->outputs[0], neg->outputs[0]);
    rg_node_remove(abs);

    const Onnx__GraphProto *graph = written(model)->graph;
    assert_int_equal(graph->n_value_info, 1);
    assert_string_equal(graph->value_info[0]->name, "b");
    assert_string_equal(graph->value_info[0]->doc_string, "about a");
    assert_string_equal(graph->node[1]->input[0], "b");
}

static void an_output_describes_the_value_that_takes_its_name(void **state)
{
    rg_model *model = read_proto(*state, chain(*state, 10));
    rg_node *relu = model->graph->last;
    rg_value_replace_uses(relu->outputs[0], rg_node_input(relu, 0));
    rg_node_remove(relu);

    const Onnx__GraphProto *graph = written(model)->graph;
    assert_int_equal(graph->n_value_info, 1);
    assert_string_equal(graph->value_info[0]->name, "a");
    assert_string_equal(graph->output[0]->name, "y");
}

static void a_stale_entry_never_describes_a_new_value(void **state)
{
    Onnx__ModelProto *proto = chain(*state, 10);
    proto->graph->value_info[1]->name = "stale";
    rg_model *model = read_proto(*state, proto);
    assert_int_equal(written(model)->graph->n_value_info, 2);
    add_node(model->graph, "Shape", model->graph->inputs.items[0], "stale");
    assert_int_equal(written(model)->graph->n_value_info, 1);
}

static void old_models_list_initializers_as_inputs(void **state)
{
    rg_model *model = read_proto(*state, chain(*state, 3));
    rg_graph_add_initializer(model->graph, "new", rg_tensor_from_real(*state, RG_F64, 2));
    rg_value_remove(model->graph->initializers.items[0]);

    const Onnx__GraphProto *graph = written(model)->graph;
    assert_int_equal(graph->n_initializer, 1);
    assert_int_equal(graph->n_input, 2);
    assert_string_equal(graph->input[1]->name, "new");
    assert_int_equal(graph->input[1]->type->tensor_type->elem_type, RG_F64);
}

static void an_initializer_in_a_function_becomes_a_constant(void **state)
{
    rg_model *model = read_proto(*state, chain(*state, 10));
    rg_graph *body = rg_model_add_function(model, "mine", "F", "")->body;
    rg_graph_add_output(
        body, rg_graph_add_initializer(body, "k", rg_tensor_from_real(*state, RG_F32, 7)));

    const rg_node *node = read_bytes(*state, bytes_of(model))->functions.items[0]->body->first;
    assert_string_equal(node->op_type, "Constant");
    assert_true(rg_tensor_real(rg_node_attr(node, "value")->tensor, 0) == 7);
}

static void a_tensor_takes_the_name_of_its_value(void **state)
{
    rg_model *model = read_proto(*state, chain(*state, 10));
    rg_graph_add_initializer(model->graph, "twin",
                             model->graph->initializers.items[0]->initializer);
    const Onnx__GraphProto *graph = written(model)->graph;
    assert_string_equal(graph->initializer[0]->name, "w");
    assert_string_equal(graph->initializer[1]->name, "twin");
}

static void a_resolved_reference_is_written_as_a_value(void **state)
{
    rg_model *model = read_proto(*state, chain(*state, 10));
    rg_graph *body = rg_model_add_function(model, "mine", "F", "")->body;
    rg_value *result = add_node(body, "Elu", rg_graph_add_input(body, "v", (rg_type){0}), "r");
    rg_node_set_attr(result->producer, (rg_attr){"alpha", RG_ATTR_FLOAT, "slope"});
    rg_node_set_attr(model->graph->first, (rg_attr){"slope", RG_ATTR_FLOAT, .f = 0});
    model = read_bytes(*state, bytes_of(model));

    body = model->functions.items[0]->body;
    rg_cloner cloner = {.values = {.arena = *state}, .call = model->graph->first};
    rg_cloner_map(&cloner, body->inputs.items[0], model->graph->inputs.items[0]);
    rg_clone_body(&cloner, body, model->graph, NULL, NULL);
    const Onnx__AttributeProto *alpha = written(model)->graph->node[3]->attribute[0];
    assert_string_equal(alpha->name, "alpha");
    assert_true(alpha->has_f && !alpha->ref_attr_name);
}

static void a_clone_is_written_like_its_source(void **state)
{
    rg_model *model = read_proto(*state, chain(*state, 10));
    assert_true(rg_str_equal(bytes_of(rg_clone_model(*state, model)), bytes_of(model)));
}

static void values_named_elsewhere_are_pinned(void **state)
{
    Onnx__ModelProto *proto = chain(*state, 11);
    Onnx__TensorAnnotation *annotation = BLANK(*state, tensor_annotation);
    annotation->tensor_name = "a";
    proto->graph->quantization_annotation = &annotation;
    proto->graph->n_quantization_annotation = 1;

    Onnx__ShardingSpecProto *sharding = BLANK(*state, sharding_spec_proto);
    Onnx__NodeDeviceConfigurationProto *devices = BLANK(*state, node_device_configuration_proto);
    sharding->tensor_name = "y";
    devices->sharding_spec = &sharding;
    proto->graph->node[2]->device_configurations = &devices;
    devices->n_sharding_spec = proto->graph->node[2]->n_device_configurations = 1;

    Onnx__StringStringEntryProto *binding = BLANK(*state, string_string_entry_proto);
    Onnx__TrainingInfoProto *training = BLANK(*state, training_info_proto);
    binding->key = "w";
    training->update_binding = &binding;
    proto->training_info = &training;
    training->n_update_binding = proto->n_training_info = 1;

    const rg_graph *graph = read_proto(*state, proto)->graph;
    assert_true(graph->first->outputs[0]->is_pinned);
    assert_false(graph->first->next->outputs[0]->is_pinned);
    assert_true(graph->last->outputs[0]->is_pinned);
    assert_true(graph->initializers.items[0]->is_pinned);
}

static void weights_are_not_copied(void **state)
{
    Onnx__ModelProto *proto = chain(*state, 10);
    for (int is_typed = 0; is_typed <= 1; is_typed++) {
        rg_str bytes = rg_wire_pack(*state, &proto->base);
        const rg_tensor *weight =
            read_bytes(*state, bytes)->graph->initializers.items[0]->initializer;
        assert_in_range((uintptr_t)weight->data, (uintptr_t)bytes.data,
                        (uintptr_t)bytes.data + bytes.length);
        assert_int_equal(rg_tensor_int(weight, 1), 5);

        static float elements[] = {4, 5};
        Onnx__TensorProto *tensor = proto->graph->initializer[0];
        tensor->has_raw_data = false;
        tensor->data_type = RG_F32;
        tensor->float_data = elements;
        tensor->n_float_data = 2;
    }
}

static void damaged_bytes_are_refused_or_written_back(void **state)
{
    rg_str good = rg_wire_pack(*state, &chain(*state, 10)->base);
    rg_random random = {1};
    int accepted = 0, rounds = 5000;
    for (int round = 0; round < rounds; round++) {
        rg_arena *arena = rg_arena_child(*state);
        int64_t length =
            round % 8 ? (int64_t)good.length : 1 + rg_random_below(&random, good.length);
        char *bytes = rg_alloc_copy(arena, good.data, length, 1);
        for (int i = 0; i <= round % 3; i++)
            bytes[rg_random_below(&random, length)] = (char)rg_random_bits(&random);

        rg_error error;
        rg_model *model = rg_onnx_read_memory(arena, (rg_str){bytes, length}, NULL, &error);
        if (model) {
            rg_str once = bytes_of(model);
            assert_true(rg_str_equal(bytes_of(read_bytes(arena, once)), once));
            accepted++;
        }
        rg_arena_free(arena);
    }
    assert_in_range(accepted, 1, rounds - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_changed_type_keeps_the_rest),
        ARENA_TEST(expressions_are_spelled_and_fresh_symbols_are_not),
        ARENA_TEST(every_kind_of_type_is_written),
        ARENA_TEST(placeholders_are_unknown),
        ARENA_TEST(value_info_follows_renames_and_removals),
        ARENA_TEST(an_output_describes_the_value_that_takes_its_name),
        ARENA_TEST(a_stale_entry_never_describes_a_new_value),
        ARENA_TEST(old_models_list_initializers_as_inputs),
        ARENA_TEST(an_initializer_in_a_function_becomes_a_constant),
        ARENA_TEST(a_tensor_takes_the_name_of_its_value),
        ARENA_TEST(a_resolved_reference_is_written_as_a_value),
        ARENA_TEST(a_clone_is_written_like_its_source),
        ARENA_TEST(values_named_elsewhere_are_pinned),
        ARENA_TEST(weights_are_not_copied),
        ARENA_TEST(damaged_bytes_are_refused_or_written_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
