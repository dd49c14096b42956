#include "cli/shapes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli/dims.h"

typedef struct shape_reader {
    const char *next;
    bool has_commas;
    rg_axis_label *labels; /* where the next one goes */
} shape_reader;

static bool skip_word(shape_reader *r, const char *word)
{
    r->next += strspn(r->next, " ");
    bool is_next = strncmp(r->next, word, strlen(word)) == 0;
    r->next += is_next ? strlen(word) : 0;
    return is_next;
}

static bool skip_any(shape_reader *r, const char *const *words)
{
    while (*words && !skip_word(r, *words))
        words++;
    return *words != NULL;
}

/* Without commas, an x ends a name unless the name goes on in lower case, as max_len does. */
static size_t name_length(const shape_reader *r)
{
    const char *end = r->next;
    if (!isalpha((unsigned char)*end) && *end != '_')
        return 0;
    for (end++; isalnum((unsigned char)*end) || *end == '_'; end++)
        if (*end == 'x' && !r->has_commas && end[1] && !islower((unsigned char)end[1]) &&
            end[1] != '_')
            break;
    return (size_t)(end - r->next);
}

static bool read_axis(shape_reader *r, const rg_input_shape *shape, int64_t *size)
{
    *size = -1;
    if (skip_any(r, CLI_WORDS("?", "-1", "None")))
        return true;
    size_t length = name_length(r);
    if (length == 0)
        return (r->next = cli_parse_size(r->next, size)) != NULL;
    *r->labels++ = (rg_axis_label){shape->name, shape->rank, cli_copy(r->next, length)};
    r->next += length;
    return true;
}

/* An input's name may itself hold a colon or '='. A scalar has no sizes. */
static bool read_shape(shape_reader *r, const char *text, rg_input_shape *shape)
{
    const char *mark = strrchr(text, strchr(text, '=') ? '=' : ':');
    int64_t *sizes = cli_resize(NULL, strlen(text), sizeof *sizes);
    *shape = (rg_input_shape){cli_copy(text, mark ? (size_t)(mark - text) : 0), 0, sizes};
    r->next = mark ? mark + 1 : text;
    r->has_commas = strchr(r->next, ',') != NULL;

    const char *closer = skip_word(r, "[") ? "]" : skip_word(r, "(") ? ")" : "";
    bool has_more = strcmp(r->next, closer) != 0;
    for (; has_more; has_more = skip_any(r, CLI_WORDS(",", "x", "X", "\u00d7"))) {
        if (!read_axis(r, shape, &sizes[shape->rank]))
            return false;
        shape->rank++;
    }
    bool is_lone_word = !mark && shape->rank == 1 && sizes[0] < 0;
    return skip_word(r, closer) && !*r->next && mark != text && !is_lone_word;
}

bool cli_shapes_parse(const cli_args *args, const cli_option *option, rg_optimize_options *options)
{
    cli_list given = cli_values(args, option);
    size_t most_labels = 0;
    for (size_t i = 0; i < given.count; i++)
        most_labels += strlen(given.items[i]);
    rg_input_shape *shapes = cli_new_list(given.count, sizeof *shapes);
    shape_reader reader = {.labels = cli_new_list(most_labels, sizeof(rg_axis_label))};
    options->shapes = shapes;
    options->labels = reader.labels;
    for (size_t i = 0; i < given.count; i++)
        if (!read_shape(&reader, given.items[i], &shapes[i])) {
            cli_misuse(args->command,
                       "%s needs an input and its sizes, as in image=1x3x224x224 or "
                       "image=batch,3,?,?, not '%s'",
                       option->name, given.items[i]);
            return false;
        }
    return true;
}

void cli_shapes_free(rg_optimize_options *options)
{
    for (const rg_axis_label *axis = options->labels; axis && axis->name; axis++)
        free((char *)axis->label);
    for (const rg_input_shape *shape = options->shapes; shape && shape->name; shape++) {
        free((char *)shape->name);
        free((int64_t *)shape->sizes);
    }
    free((void *)options->labels);
    free((void *)options->shapes);
}
