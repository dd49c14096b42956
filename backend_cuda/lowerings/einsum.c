/* Einsum of one operand, as a sum over a view, or of two, as a batched product. */
#include "ops/geometry/einsum.h"
#include "backend_cuda/lowering.h"
#include "backend_cuda/multiply.h"

enum { LABELS = 128 };

/* What a label is, by which of the operands vary along it and whether the output has it. */
enum { IN_A = 1, IN_B = 2, IN_OUTPUT = 4 };
enum {
    BATCH = IN_A | IN_B | IN_OUTPUT,
    ROWS = IN_A | IN_OUTPUT,
    COLUMNS = IN_B | IN_OUTPUT,
    INNER = IN_A | IN_B,
};

typedef struct label_roles {
    int roles[LABELS];
    int64_t sizes[LABELS];
} label_roles;

/* An array that is addressed by labels. The stride is 0 where it does not vary. */
typedef struct labelled_array {
    rg_gpu_array array;
    int64_t strides[LABELS];
} labelled_array;

static labelled_array factor_of(rg_gpu_array x, rg_ints labels, label_roles *eq, int place)
{
    labelled_array result = {x};
    for (int axis = 0; axis < labels.count; axis++) {
        int64_t label = labels.items[axis];
        if (x.view.dims[axis] == 1)
            continue;
        result.strides[label] += x.view.strides[axis];
        eq->sizes[label] = x.view.dims[axis];
        eq->roles[label] |= place;
    }
    return result;
}

/* The labels that have one of these roles, in the order of the roles. */
static rg_ints labels_with(rg_work *w, const label_roles *eq, rg_ints roles)
{
    int64_t *labels = RG_NEW_ARRAY(w->scratch, int64_t, LABELS);
    int count = 0;
    for (int i = 0; i < roles.count; i++)
        for (int label = 0; label < LABELS; label++)
            if (eq->roles[label] == roles.items[i])
                labels[count++] = label;
    return (rg_ints){labels, count};
}

static rg_gpu_array arrange(const labelled_array *x, const label_roles *eq, rg_ints labels)
{
    rg_view view = {labels.count};
    for (int axis = 0; axis < labels.count; axis++) {
        view.dims[axis] = rg_max(eq->sizes[labels.items[axis]], 1);
        view.strides[axis] = x->strides[labels.items[axis]];
    }
    return rg_gpu_through(x->array, &view);
}

/* As [batch, first, second]. */
static rg_gpu_array as_matrices(rg_work *w, const labelled_array *x, const label_roles *eq,
                                int first, int second)
{
    rg_ints roles = RG_INTS(BATCH, first, second);
    int64_t dims[3];
    for (int i = 0; i < 3; i++)
        dims[i] = rg_gpu_count(arrange(x, eq, labels_with(w, eq, RG_INTS(roles.items[i]))));
    rg_gpu_array arranged = arrange(x, eq, labels_with(w, eq, roles));
    return rg_gpu_reshape(rg_gpu_dense(w, arranged, arranged.dtype), (rg_ints){dims, 3});
}

static labelled_array contract(rg_work *w, label_roles *eq, const labelled_array *a,
                               const labelled_array *b)
{
    rg_multiplication terms = {.alpha = 1};
    terms.a = as_matrices(w, a, eq, ROWS, INNER);
    terms.b = as_matrices(w, b, eq, INNER, COLUMNS);
    rg_ints labels = labels_with(w, eq, RG_INTS(BATCH, ROWS, COLUMNS));
    rg_gpu_array shape = arrange(a, eq, labels), y = rg_gpu_new(w, a->array.dtype, RG_DIMS(shape));
    rg_gpu_multiply(w, y, terms);
    return factor_of(y, labels, eq, 0);
}

static labelled_array sum_up(rg_work *w, label_roles *eq, const labelled_array *a)
{
    rg_ints labels = labels_with(w, eq, RG_INTS(ROWS, IN_A));
    int kept = labels_with(w, eq, RG_INTS(ROWS)).count;
    rg_reduction sum = {RG_FN_ADD, .axes = ~(rg_axis_set)0 << kept};
    return factor_of(rg_gpu_reduce(w, sum, arrange(a, eq, labels), RG_NO_ARRAY), labels, eq, 0);
}

static bool lower_einsum(rg_work *w, rg_eval *ev)
{
    int count = ev->in->node->input_count;
    const rg_ints *subscripts = rg_einsum_subscripts(ev->in);
    if (!subscripts || count > 2 || rg_eval_input(ev, 0)->count == 0 ||
        rg_eval_input(ev, count - 1)->count == 0)
        return false;

    label_roles eq = {0};
    labelled_array factors[2] = {0};
    for (int i = 0; i < count; i++)
        factors[i] = factor_of(rg_input_array(w, ev, i), subscripts[i], &eq, IN_A << i);
    for (int axis = 0; axis < subscripts[count].count; axis++)
        eq.roles[subscripts[count].items[axis]] |= IN_OUTPUT;
    if (count == 2 && labels_with(w, &eq, RG_INTS(IN_A, IN_B)).count > 0)
        return false;

    labelled_array y =
        count == 2 ? contract(w, &eq, &factors[0], &factors[1]) : sum_up(w, &eq, factors);
    rg_output_set(w, ev, 0, arrange(&y, &eq, subscripts[count]));
    return true;
}

const rg_lowering rg_einsum_lowerings[] = {
    {lower_einsum, RG_ALL_INPUTS, RG_OPERATORS("Einsum")},
    {0},
};
