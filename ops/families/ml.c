/* The classical models and encoders of ai.onnx.ml. They get types and shapes, and only
 * ArrayFeatureExtractor is evaluated. Runtimes differ on the shapes of a model's results for one
 * sample without a batch axis, so it gets none. */
#include "ops/eval.h"
#include "ops/geometry/indexing.h"
#include "ops/require.h"

/* The length of a list attribute, which is 0 if it is absent. */
static int length_of(const rg_infer *in, const char *name)
{
    const rg_attr *attr = rg_node_attr(in->node, name);
    if (!attr)
        return 0;
    return attr->kind == RG_ATTR_STRINGS  ? attr->strings.count
           : attr->kind == RG_ATTR_FLOATS ? attr->floats.count
                                          : attr->ints.count;
}

static bool is_batch(const rg_infer *in)
{
    return rg_infer_shape(in, 0).rank == 2;
}

/* Gives an output a row for each sample. A width below 1 is not known. */
static bool set_rows(rg_infer *in, int index, int64_t width)
{
    rg_shape rows = rg_shape_new(in->arena, 2);
    rows.dims[0] = rg_input_dim(in, 0, 0);
    rows.dims[1] = width > 0 ? rg_dim_of(width) : RG_UNKNOWN_DIM;
    return !is_batch(in) || rg_infer_set_shape(in, index, rows);
}

/* ---- Models ---- */

static int label_count(const rg_infer *in)
{
    return length_of(in, "classlabels_strings") + length_of(in, "classlabels_ints") +
           length_of(in, "classlabels_int64s");
}

static bool infer_classifier(rg_infer *in, int scores)
{
    rg_infer_set_dtype(in, 0, length_of(in, "classlabels_strings") ? RG_STRING : RG_I64);
    return !is_batch(in) ||
           (rg_infer_set_shape(in, 0, rg_shape_slice(rg_infer_shape(in, 0), 0, 1)) &&
            set_rows(in, 1, scores));
}

/* One line between two classes gives two scores. */
static bool infer_linear_classifier(rg_infer *in)
{
    int labels = label_count(in), lines = length_of(in, "intercepts");
    return infer_classifier(in, lines == labels || (lines == 1 && labels == 2) ? labels : 0);
}

static bool infer_tree_classifier(rg_infer *in)
{
    return infer_classifier(in, label_count(in));
}

/* Without probabilities, its scores are those of pairs of classes. */
static bool infer_svm_classifier(rg_infer *in)
{
    return infer_classifier(in, length_of(in, "prob_a") ? label_count(in) : 0);
}

static bool infer_linear_regressor(rg_infer *in)
{
    return set_rows(in, 0, rg_infer_int(in, "targets", 1));
}

static bool infer_tree_regressor(rg_infer *in)
{
    return set_rows(in, 0, rg_infer_int(in, "n_targets", 0));
}

/* ---- Features ---- */

/* A vector counts as one row. */
static bool infer_feature_extractor(rg_infer *in)
{
    rg_shape x = rg_infer_shape(in, 0);
    if (x.rank == 0)
        return rg_infer_require_rank(in, 0, 1, RG_MAX_RANK);
    rg_shape y =
        x.rank > 1 ? rg_shape_copy(in->arena, x) : rg_shape_from_ints(in->arena, RG_INTS(1, 1));
    y.dims[y.rank - 1] = rg_shape_count(in->dims, rg_infer_shape(in, 1));
    return rg_infer_set_shape(in, 0, y);
}

static bool eval_feature_extractor(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0), *indices = rg_eval_input(ev, 1);
    const int64_t *positions = rg_tensor_ints(ev->in->arena, indices);
    rg_lanes lanes = rg_lanes_of(rg_tensor_dims(x), x->rank - 1);
    for (int64_t i = 0; i < indices->count; i++)
        if (positions[i] < 0 || positions[i] >= lanes.size)
            return rg_eval_fail(ev, "an index is out of range");
    rg_runs_read(rg_runs_along(ev->in->arena, lanes, positions, indices->count), x,
                 rg_eval_output(ev, 0));
    return true;
}

static bool infer_feature_vectorizer(rg_infer *in)
{
    rg_ints widths = {0};
    int64_t total = 0;
    rg_infer_ints(in, "inputdimensions", &widths);
    for (int i = 0; i < widths.count; i++)
        if (!rg_checked_add(total, widths.items[i], &total))
            return rg_infer_fail(in, "inputdimensions is too large");
    return set_rows(in, 0, total);
}

static bool infer_one_hot_encoder(rg_infer *in)
{
    rg_shape x = rg_infer_shape(in, 0);
    int64_t categories = length_of(in, "cats_int64s") + length_of(in, "cats_strings");
    rg_shape last = rg_shape_from_ints(in->arena, RG_INTS(categories));
    return !rg_shape_has_rank(x) || rg_infer_set_shape(in, 0, rg_shape_concat(in->arena, x, last));
}

/* Strings become numbers, and numbers strings. */
static bool infer_category_mapper(rg_infer *in)
{
    rg_dtype from = rg_infer_dtype(in, 0);
    return rg_infer_same_shape(in) &&
           (!from || rg_infer_set_dtype(in, 0, from == RG_STRING ? RG_I64 : RG_STRING));
}

static bool infer_label_encoder(rg_infer *in)
{
    if (in->schema->since == 1)
        return infer_category_mapper(in);
    const rg_attr *values = rg_node_attr(in->node, "values_tensor");
    rg_dtype dtype = values                            ? values->tensor->dtype
                     : length_of(in, "values_strings") ? RG_STRING
                     : length_of(in, "values_int64s")  ? RG_I64
                     : length_of(in, "values_floats")  ? RG_F32
                                                       : RG_DTYPE_UNKNOWN;
    return rg_infer_same_shape(in) && rg_infer_set_dtype(in, 0, dtype);
}

#define ML "ai.onnx.ml"
enum { DECIDES = RG_PURE | RG_RANKS };

const rg_op rg_ml_ops[] = {
    {"LinearClassifier", ML, DECIDES, .infer = infer_linear_classifier},
    {"SVMClassifier", ML, DECIDES, .infer = infer_svm_classifier},
    {"TreeEnsembleClassifier", ML, DECIDES, .infer = infer_tree_classifier},
    {"LinearRegressor", ML, RG_PURE, .infer = infer_linear_regressor},
    {"SVMRegressor", ML, DECIDES, .infer = infer_linear_regressor},
    {"TreeEnsembleRegressor", ML, DECIDES, .infer = infer_tree_regressor},
    {"TreeEnsemble", ML, DECIDES, .infer = infer_tree_regressor},
    {"ArrayFeatureExtractor", ML, RG_PURE | RG_MOVES_DATA, .infer = infer_feature_extractor,
     .eval = eval_feature_extractor},
    {"FeatureVectorizer", ML, RG_PURE, .infer = infer_feature_vectorizer},
    {"OneHotEncoder", ML, DECIDES, .infer = infer_one_hot_encoder},
    {"CategoryMapper", ML, RG_PURE, .infer = infer_category_mapper},
    {"LabelEncoder", ML, DECIDES, .infer = infer_label_encoder},
    {"Binarizer", ML, DECIDES, .infer = rg_infer_same_shape},
    {"Imputer", ML, DECIDES, .infer = rg_infer_same_shape},
    {"Normalizer", ML, RG_PURE | RG_POLE, .infer = rg_infer_same_shape},
    {"Scaler", ML, RG_PURE, .infer = rg_infer_same_shape},
    {"CastMap", ML, RG_PURE},
    {"DictVectorizer", ML, RG_PURE},
    {"ZipMap", ML, RG_PURE},
    {0},
};
