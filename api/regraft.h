/* regraft: an ONNX-to-ONNX optimizer. This header is the library's whole interface.
 *
 * Errors     A function that can fail returns an rg_error, which the caller frees, or NULL for
 *            success. The library never prints or exits, not even when memory runs out.
 * Ownership  What arrives through a `T **` parameter is the caller's, to be given to T's free
 *            function, and is NULL after a failure. Every free function accepts NULL. A `const`
 *            result is borrowed from the handle that it came from. Arguments are not kept after a
 *            call, unless the function says so.
 * Lists      One that a caller gives ends in NULL, or in an item whose name is NULL. One that the
 *            library gives is read by index, and is NULL past its end.
 * Growth     An options struct starts with its own size, and zero is every field's default, so a
 *            program keeps working with a newer library. NULL stands for all the defaults.
 *                rg_save_options options = {.size = sizeof options, .weights = RG_WEIGHTS_INLINE};
 *            Enums, and structs that only the library fills in, may gain members at their end.
 *            All other structs never change.
 * Threads    Calls may run at once. A handle belongs to one thread at a time, except for rg_rules.
 * Locale     Calls, and the callbacks that they make, run in the C locale. */
#ifndef RG_REGRAFT_H
#define RG_REGRAFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if !defined(_WIN32)
#define RG_API __attribute__((visibility("default")))
#elif defined(RG_EXPORTING)
#define RG_API __declspec(dllexport)
#else
#define RG_API
#endif

/* Such as "1.2.3". */
RG_API const char *rg_version(void);

/* ---- Errors ---- */

typedef struct rg_error rg_error;

typedef enum rg_status {
    RG_STATUS_OK,
    RG_STATUS_INVALID,     /* an input, option or output cannot be used */
    RG_STATUS_UNSUPPORTED, /* valid, but it cannot be evaluated here */
    RG_STATUS_MEMORY,
    RG_STATUS_CANCELLED,
    RG_STATUS_REFUTED, /* a check that the result had to pass said no */
} rg_status;

/* RG_STATUS_OK for NULL. */
RG_API rg_status rg_error_status(const rg_error *error);

/* Names the file, the place in it and the cause. It may have several lines. */
RG_API const char *rg_error_message(const rg_error *error);
RG_API void rg_error_free(rg_error *error);

/* ---- Shared types ---- */

/* Text or bytes. A NUL follows text, and `size` does not count it. */
typedef struct rg_buffer {
    const char *data;
    size_t size;
} rg_buffer;

RG_API void rg_buffer_free(rg_buffer *buffer);

typedef struct rg_progress {
    const char *phase;    /* such as "rewriting" */
    uint64_t done, total; /* the total may grow as the work goes on */
} rg_progress;

/* Each callback is optional, and is called now and then on the calling thread. */
typedef struct rg_monitor {
    void (*on_progress)(void *context, const rg_progress *progress);
    bool (*is_cancelled)(void *context); /* true ends the call with RG_STATUS_CANCELLED */
    void *context;
} rg_monitor;

/* The size of a symbolic axis. */
typedef struct rg_axis_size {
    const char *name;
    int64_t size;
} rg_axis_size;

/* A named tensor. */
typedef struct rg_array {
    const char *name;
    int32_t type; /* ONNX's TensorProto.DataType: 1 for float, 7 for int64 */
    size_t rank;
    const int64_t *sizes;
    const void *data; /* row-major; an rg_buffer for each string, a byte for a narrower number */
} rg_array;

/* Where nodes are computed. Without its module, libraries, driver or GPU, a call that asks for CUDA
 * fails with RG_STATUS_UNSUPPORTED and says which is missing. */
typedef enum rg_backend { RG_BACKEND_CPU, RG_BACKEND_CUDA } rg_backend;

/* Where the nodes of a call with RG_BACKEND_CUDA ran. A node counts each time that it runs. */
typedef struct rg_placement {
    const char *device; /* its name */
    uint64_t on_device;
    uint64_t on_cpu;                  /* for want of a lowering */
    const char *const *cpu_operators; /* of those nodes, then NULL */
    uint64_t shape_arithmetic;        /* which stays on the host */
    uint64_t library_products;        /* matrix products that cuBLASLt computed */
    uint64_t kernel_products;         /* and those that it does not take */
} rg_placement;

/* ---- Models ---- */

typedef struct rg_model rg_model;
typedef struct rg_report rg_report;

/* The file and its external data are mapped, so they must not be modified while the model lives.
 * Replacing them, as rg_model_save does, is safe. */
RG_API rg_error *rg_model_load(const char *path, rg_model **model);

/* The bytes are not copied, and must outlive the model. External data is looked for in `folder`,
 * and refused if that is NULL. */
RG_API rg_error *rg_model_load_memory(const void *bytes, size_t size, const char *folder,
                                      rg_model **model);
RG_API void rg_model_free(rg_model *model);

/* The model as text, in the syntax of rules. Control characters in names are escaped. */
RG_API rg_error *rg_model_show(const rg_model *model, rg_buffer **text);

typedef enum rg_listing_style {
    RG_LISTING_SHORT, /* short names, and constants where they are read */
    RG_LISTING_FULL,  /* as rg_model_show gives it */
    RG_LISTING_NONE,
} rg_listing_style;

typedef struct rg_describe_options {
    size_t size;
    rg_listing_style listing;
} rg_describe_options;

/* Text for people: the model's inputs, outputs, parameters, arithmetic and operators, and then its
 * nodes. No weight is read. */
RG_API rg_error *rg_model_describe(const rg_model *model, const rg_describe_options *options,
                                   rg_buffer **text);

/* Where the weights of a saved model go. */
typedef enum rg_weights {
    RG_WEIGHTS_AUTO,     /* external if the input's were, or if the model would pass 2 GB */
    RG_WEIGHTS_INLINE,   /* in the model file; fails past 2 GB */
    RG_WEIGHTS_EXTERNAL, /* in one data file beside it */
    RG_WEIGHTS_KEEP,     /* unchanged external ones stay in the input's data files */
} rg_weights;

typedef struct rg_save_options {
    size_t size;
    rg_monitor monitor;
    rg_weights weights;
    rg_report *report; /* is told the path, the size and the time that writing took */
} rg_save_options;

/* The output appears whole or not at all, and may replace the input. The data file is PATH.data,
 * or PATH.1.data and so on while another model uses that. */
RG_API rg_error *rg_model_save(rg_model *model, const char *path, const rg_save_options *options);

/* The same into memory, where all weights are inline. */
RG_API rg_error *rg_model_save_memory(rg_model *model, const rg_save_options *options,
                                      rg_buffer **bytes);

/* Optional, before rg_optimize: makes the next rg_model_save to `path` quicker, by having a thread
 * write the weights meanwhile. Any save ends the thread, as does freeing the model. Nothing
 * appears in the folder, and a fault in the path is left for the save to report. A new file's
 * permissions follow the umask at this call. */
RG_API rg_error *rg_model_prepare_save(rg_model *model, const char *path,
                                       const rg_save_options *options);

/* ---- Other files ---- */

/* Fails if `path` leads to an ONNX model, or to the external data of `model`, which may be NULL, or
 * of a model beside it. */
RG_API rg_error *rg_file_check(const char *path, const rg_model *model);

/* Writes a file such as a report, whole or not at all, unless rg_file_check fails for it. */
RG_API rg_error *rg_file_save(const char *path, const rg_buffer *bytes);

/* ---- Rules ---- */

/* Only adding changes a rule set, so threads may share one that nobody is adding to. */
typedef struct rg_rules rg_rules;

typedef struct rg_rules_options {
    size_t size;
    bool no_builtin_rules; /* the engine's own passes, the targets and the definitions stay */
} rg_rules_options;

RG_API rg_error *rg_rules_new(const rg_rules_options *options, rg_rules **rules);
RG_API void rg_rules_free(rg_rules *rules);

/* Adds a YAML file, the .yaml and .yml files of a folder, or a shipped pack. After a failure, all
 * that can fail on this set does. */
RG_API rg_error *rg_rules_add(rg_rules *rules, const char *path);

/* Adds YAML text, likewise. `name` stands for the file in messages. */
RG_API rg_error *rg_rules_add_text(rg_rules *rules, const char *name, const char *text);

/* A rule, or one of the engine's own passes. */
typedef struct rg_rule_info {
    const char *name;
    const char *doc;
    const char *file; /* NULL for a pass */
    int line;
} rg_rule_info;

/* The passes, then the rules in the order of loading. */
RG_API const rg_rule_info *rg_rules_at(const rg_rules *rules, size_t index);

/* A rule or a definition as its file has it, followed by the definitions that it uses. */
RG_API rg_error *rg_rules_show(const rg_rules *rules, const char *name, rg_buffer **text);

/* ---- Optimizing ---- */

typedef enum rg_verify_level {
    RG_VERIFY_REWRITES, /* each rewrite is checked, and passes and shapes are replayed */
    RG_VERIFY_OFF,
    RG_VERIFY_MODEL, /* also the result, as by rg_verify; a difference is RG_STATUS_REFUTED */
} rg_verify_level;

typedef struct rg_input_shape {
    const char *name; /* "" for the only input that the result needs */
    size_t rank;
    const int64_t *sizes; /* -1 leaves an axis as it is */
} rg_input_shape;

/* A name for an axis that is not fixed. */
typedef struct rg_axis_label {
    const char *name; /* of the input, as in rg_input_shape */
    size_t axis;
    const char *label;
} rg_axis_label;

typedef struct rg_assignment {
    const char *name, *value;
} rg_assignment;

typedef struct rg_optimize_options {
    size_t size;
    rg_monitor monitor;
    const char *target;      /* which operators may be emitted; "onnx" by default */
    const char *const *only; /* names of rules and passes; all of them by default */
    const char *const *skip;
    const rg_axis_size *dims;     /* axes to pin */
    const rg_input_shape *shapes; /* inputs to pin */
    int opset;                    /* raises or lowers the model to this opset first */
    rg_verify_level verify;
    rg_backend backend;   /* for the checks */
    bool strict;          /* a rewrite that is refuted or unchecked is RG_STATUS_REFUTED */
    int64_t growth_limit; /* the bytes that one fold or rewrite may add; negative allows none */
    bool exact;           /* only rewrites and folds that keep every bit of the results */

    /* These, `dims` and `shapes` change the model on purpose, before it is optimized. */
    const char *const *inputs;   /* cuts the graph: all the inputs that have no default */
    const char *const *outputs;  /* likewise all the outputs; "..." stands for the model's own */
    const rg_assignment *rename; /* new names for inputs and outputs */
    const rg_assignment *set;    /* inputs that become constants: "16000", "[1,2]" or "FILE.npy" */
    const rg_array *set_arrays;  /* the same, from memory */
    const rg_axis_label *labels;
    bool freeze_defaults; /* every input that has an initializer becomes a constant */

    /* Inputs for RG_VERIFY_MODEL and `dtype`, as for rg_run. Giving either asks for that check. */
    const rg_array *check_inputs;
    const char *check_input_folder;

    const char *const *last_position; /* outputs that keep only their last token */

    /* These convert it from f32 afterwards. Missing the tolerance is RG_STATUS_REFUTED. */
    const char *dtype; /* "f16" or "bf16" */
    bool convert_io;   /* also the inputs and outputs */
    double tolerance;  /* for each rg_output_error's `bound`; 0.05 for f16 and 0.2 for bf16 */
} rg_optimize_options;

/* Rewrites the model in place. Wrong options leave it untouched; after any other failure it can
 * only be freed. `report` may be NULL; it outlives the model and the rules. */
RG_API rg_error *rg_optimize(rg_model *model, const rg_rules *rules,
                             const rg_optimize_options *options, rg_report **report);
RG_API void rg_report_free(rg_report *report);

/* ---- Reports ---- */

typedef enum rg_report_format {
    RG_REPORT_JSON,
    RG_REPORT_HTML, /* one page; runs Graphviz's `dot` for its pictures, if that is on PATH */
} rg_report_format;

/* All that a report holds; the functions below give its outline. */
RG_API rg_error *rg_report_render(const rg_report *report, rg_report_format format,
                                  rg_buffer **text);

typedef struct rg_totals {
    size_t nodes_before, nodes_after;
    uint64_t bytes_before, bytes_after; /* with external data; the second is 0 until it is saved */
    /* Estimates for one run, in which a dynamic axis is 1 if it is an input's first, or else 128.
     */
    uint64_t arithmetic_before, arithmetic_after; /* operations */
    uint64_t moved_before, moved_after;           /* bytes that nodes read and write */
} rg_totals;

RG_API const rg_totals *rg_report_totals(const rg_report *report);

/* How many nodes have one operator, in subgraphs and functions too. */
typedef struct rg_operator_count {
    const char *name; /* as rg_model_show spells it */
    size_t before, after;
} rg_operator_count;

/* Sorted by name. */
RG_API const rg_operator_count *rg_report_operator(const rg_report *report, size_t index);

typedef struct rg_rule_count {
    const char *name;
    size_t fired;
    bool loops;          /* in a loop of rules that was stopped; the model is valid all the same */
    const char *warning; /* NULL unless the rule only warns; `fired` then counts the nodes */
    const char *changes; /* NULL unless the rule changes values on purpose */
} rg_rule_count;

/* The rules and passes that fired, in the rule set's order. */
RG_API const rg_rule_count *rg_report_rule(const rg_report *report, size_t index);

/* What a rule that changes values on purpose did to one output, measured as in rg_output_error. */
typedef struct rg_output_change {
    const char *rule, *name;
    double absolute, relative;
} rg_output_change;

/* By rule, in the model's order. There are none if checks are off or the model cannot be run. */
RG_API const rg_output_change *rg_report_output_change(const rg_report *report, size_t index);

/* A rule that only the target or the opset held back. */
typedef struct rg_rule_hint {
    const char *rule;
    const char *target; /* that would allow it; or NULL, and then the opset would */
    int opset;          /* 0 without a target: one must be written that lists what the rule emits */
    size_t count;       /* of places */
} rg_rule_hint;

RG_API const rg_rule_hint *rg_report_hint(const rg_report *report, size_t index);

/* The same for what `freeze_defaults` would allow. These have no target and no opset. */
RG_API const rg_rule_hint *rg_report_default_hint(const rg_report *report, size_t index);

typedef enum rg_verdict {
    RG_VERDICT_UNCHECKED,
    RG_VERDICT_VERIFIED, /* by a numeric test, which is not a proof */
    RG_VERDICT_REFUTED,  /* and so it was not made */
} rg_verdict;

typedef struct rg_rewrite_verdict {
    const char *rule;
    const char *node; /* the name of the node that it fired at, or of that node's output */
    rg_verdict verdict;
    const char *reason; /* a few words that many rewrites share; NULL if it is verified */
    const char *detail; /* lines with the counter-example or the obstacle, or NULL */
} rg_rewrite_verdict;

/* The rewrites by rules, in the order in which they were made or refuted. */
RG_API const rg_rewrite_verdict *rg_report_verdict(const rg_report *report, size_t index);

/* What the replay of passes and inferred shapes covered. Had it found a contradiction, the call
 * would have failed with RG_STATUS_REFUTED. */
typedef struct rg_replay {
    size_t size_sets;                        /* 0 if none was found that the model accepts */
    size_t shapes_checked, shapes_unchecked; /* of the values that the input computes */
    size_t replacements_checked, replacements_unchecked; /* of values, by passes */
} rg_replay;

/* NULL for RG_VERIFY_OFF. */
RG_API const rg_replay *rg_report_replay(const rg_report *report);

/* Of all checks together; NULL for the CPU backend. */
RG_API const rg_placement *rg_report_placement(const rg_report *report);

typedef struct rg_conversion {
    const char *dtype;
    double tolerance;
    size_t trials; /* the sets of inputs that it was measured on */
    bool inputs_are_generated;
    size_t converted, casts;                          /* nodes, and Casts that were added */
    uint64_t weight_bytes_before, weight_bytes_after; /* of those that were f32 */
} rg_conversion;

/* NULL unless the options had a `dtype`. */
RG_API const rg_conversion *rg_report_conversion(const rg_report *report);

/* What the conversion did to one output. */
typedef struct rg_output_error {
    const char *name;
    double absolute; /* the largest difference between two floats */
    double
        relative; /* over the larger of the element and a typical one; or the share that differ */
    double bound; /* on the relative error in another runtime: the same, with a margin */
} rg_output_error;

/* In the model's order. */
RG_API const rg_output_error *rg_report_output_error(const rg_report *report, size_t index);

/* A node that the conversion left in f32. */
typedef struct rg_kept_node {
    const char *node, *op;
    const char *reason; /* one word, such as "overflow" */
    const char *detail; /* the same, as it would follow "because" */
    double magnitude;   /* that overflows or vanishes; otherwise 0 */
} rg_kept_node;

RG_API const rg_kept_node *rg_report_kept(const rg_report *report, size_t index);

/* ---- Explaining ---- */

typedef struct rg_explanation rg_explanation;

/* Optimizes a copy of the model, and tells what one rule did and why it did no more. `at`, unless
 * NULL, names a node or one of its outputs: only the attempts that reach it are told. The
 * explanation outlives the model and the rules. */
RG_API rg_error *rg_explain(const rg_model *model, const rg_rules *rules, const char *rule,
                            const char *at, const rg_optimize_options *options,
                            rg_explanation **explanation);
RG_API void rg_explanation_free(rg_explanation *explanation);

/* The same thing, which happened at one or more nodes. */
typedef struct rg_finding {
    bool fired;
    const char *const *nodes; /* those at the pattern's root, then NULL */
    size_t matched;           /* how many operators of the pattern were found */
    const char *file;
    int line;
    const char *text;   /* there: the pattern that fired, or the guard or sub-pattern that failed */
    const char *reason; /* continues `text`, as in "is false: x is f32[3]"; NULL if it fired. Any
                           further lines are a counter-example. */
} rg_finding;

/* Firings, then misses from the nearest on. */
RG_API const rg_finding *rg_explanation_at(const rg_explanation *explanation, size_t index);

/* ---- Testing rules ---- */

typedef struct rg_rule_tests rg_rule_tests;

typedef struct rg_test_options {
    size_t size;
    rg_monitor monitor;
    bool guards;             /* also delete each guard in turn: some example must then fail */
    const char *const *only; /* names of rules */
    const char *save; /* a folder for each example, and what the rule makes of it, as ONNX files */
    int64_t tries;    /* the effort of the search for a counter-example; negative for no search */
} rg_test_options;

/* Runs the examples of the rules that were added to the set or, if nothing was, of the built-in
 * ones. A test that fails is a result, not an error. The results outlive the rules. */
RG_API rg_error *rg_rules_test(const rg_rules *rules, const rg_test_options *options,
                               rg_rule_tests **tests);
RG_API void rg_rule_tests_free(rg_rule_tests *tests);

typedef enum rg_test_outcome {
    RG_TEST_PASSED,
    RG_TEST_FAILED,
    RG_TEST_UNCHECKED, /* the rule did as the example says, but the graphs cannot be evaluated */
} rg_test_outcome;

typedef struct rg_rule_test {
    const char *rule; /* or the definition that a guard is in */
    const char *kind; /* "fires", "skips", "model" or "guard" */
    const char *text; /* as the file has it, on one line */
    const char *file;
    int line;
    rg_test_outcome outcome;
    const char *detail; /* lines that say why; NULL if it passed */
    size_t variations;  /* other forms of the example that were rewritten and compared too */
} rg_rule_test;

/* Those of one rule stand together. */
RG_API const rg_rule_test *rg_rule_tests_at(const rg_rule_tests *tests, size_t index);

/* ---- Running ---- */

typedef struct rg_run_options {
    size_t size;
    rg_monitor monitor;
    rg_backend backend;
    bool check_shapes; /* fail if a value contradicts the type or shape inferred for it */
    const rg_array *inputs;
    const char *input_folder;  /* or else: holds input_N.pb or NAME.npy, or is a .npz file */
    const char *output_folder; /* receives output_N.pb, and is made if it is missing */
    const rg_rules *rules;     /* for the operators that they declare */
} rg_run_options;

typedef struct rg_outputs rg_outputs;

/* `outputs` may be NULL, and outlives the model. It holds no arrays if they go to `output_folder`,
 * which a sequence must. */
RG_API rg_error *rg_run(const rg_model *model, const rg_run_options *options, rg_outputs **outputs);
RG_API void rg_outputs_free(rg_outputs *outputs);

/* In the model's order. The first is also the start of a list, as a caller would give one. */
RG_API const rg_array *rg_outputs_at(const rg_outputs *outputs, size_t index);

/* NULL for the CPU backend. */
RG_API const rg_placement *rg_outputs_placement(const rg_outputs *outputs);

/* ---- Verifying ---- */

/* Runs one of the two models in another runtime. It points `outputs` at a list and returns NULL, or
 * returns why the model rejects the inputs. Either must last until its next call. */
typedef const char *rg_run_callback(void *context, const rg_model *model, const rg_array *inputs,
                                    const rg_array **outputs);

typedef struct rg_verify_options {
    size_t size;
    rg_monitor monitor;
    rg_backend backend;
    const rg_array *inputs; /* as for rg_run; by default inputs are generated */
    const char *input_folder;
    const rg_axis_size *dims; /* for generated inputs */
    const char *save_inputs;  /* a folder for the inputs on which the models differ */
    rg_run_callback *run;     /* in place of a backend */
    void *run_context;
    const rg_rules *rules;        /* for the operators that they declare */
    const rg_input_shape *shapes; /* for generated inputs, as in rg_optimize_options */
    const rg_axis_label *labels;
} rg_verify_options;

typedef struct rg_verification {
    const char *difference;        /* lines that say how the models differ, or NULL if they agree */
    size_t trials;                 /* the sets of inputs that they were compared on */
    const rg_placement *placement; /* NULL for the CPU backend */
    const char *notes;             /* lines on what an agreement does not cover, or NULL */
} rg_verification;

/* Runs both models and compares their outputs: a numeric test, not a proof. Models that differ are
 * a result, not an error. RG_STATUS_UNSUPPORTED means that they could not be compared, or that
 * they differ in a branch or a loop that never ran. If `second` is NULL, the first model on the CPU
 * is compared with itself on the options' backend. */
RG_API rg_error *rg_verify(const rg_model *first, const rg_model *second,
                           const rg_verify_options *options, rg_verification **verification);
RG_API void rg_verification_free(rg_verification *verification);

typedef struct rg_output_comparison {
    const char *name;
    double absolute; /* the largest difference between two elements */
    double relative; /* the same, over the larger of the element and a typical one */
    bool agrees;
} rg_output_comparison;

/* In the first model's order. There are none unless both models ran. */
RG_API const rg_output_comparison *rg_verification_output(const rg_verification *verification,
                                                          size_t index);

/* The check of RG_VERIFY_MODEL, or NULL. */
RG_API const rg_verification *rg_report_verification(const rg_report *report);

#ifdef __cplusplus
}
#endif

#endif
