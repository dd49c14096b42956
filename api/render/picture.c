#include "api/render/picture.h"

#include <math.h>

#include "api/render/spelling.h"

enum { LONGEST_LINE = 36, LONGEST_NAME = 24, LINE_HEIGHT = 14, PADDING = 6, MARGIN = 2 };

/* Of the 11px monospaced font in style.css. */
static const double CHARACTER_WIDTH = 6.7;

typedef struct rg_label {
    const char *style; /* a class of style.css */
    const char *tooltip;
    RG_VEC(const char *) lines;
    size_t columns;
} label;

/* ---- Boxes and arrows ---- */

static bool starts_character(char byte)
{
    return (byte & 0xC0) != 0x80;
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += starts_character(*text);
    return count;
}

static const char *skip_characters(const char *text, size_t count)
{
    while (*text && (!starts_character(*text) || count--))
        text++;
    return text;
}

/* Exporters make names like paths, and what tells them apart comes last. */
static const char *shorten_name(rg_arena *arena, const char *name)
{
    size_t count = count_characters(name);
    if (count <= LONGEST_NAME)
        return name;
    const char *tail = skip_characters(name, count - LONGEST_NAME + 1), *slash = strchr(tail, '/');
    return rg_sprintf(arena, "…%s", slash && slash[1] ? slash : tail);
}

static void add_line(rg_arena *arena, label *to, const char *line, bool is_name)
{
    line = rg_as_utf8(arena, rg_escape(arena, line));
    if (is_name)
        line = shorten_name(arena, line);
    else if (count_characters(line) > LONGEST_LINE)
        line =
            rg_sprintf(arena, "%.*s…", (int)(skip_characters(line, LONGEST_LINE - 1) - line), line);
    if (*line)
        rg_vec_push(arena, &to->lines, line);
    to->columns = (size_t)rg_max((int64_t)to->columns, (int64_t)count_characters(line));
}

static size_t add_box(rg_picture *picture, label content)
{
    rg_vec_push(picture->arena, &picture->labels, content);
    rg_vec_push(picture->arena, &picture->diagram.boxes,
                (rg_box){(double)content.columns * CHARACTER_WIDTH + 3 * PADDING,
                         (double)content.lines.count * LINE_HEIGHT + 2 * PADDING});
    return picture->labels.count - 1;
}

static bool shows_elements(const rg_snapshot_value *value)
{
    return value->elements && !rg_streq(value->elements, "...");
}

static size_t add_value(rg_picture *picture, const rg_snapshot_value *value, const char *style)
{
    rg_arena *arena = picture->arena;
    label content = {style, rg_sprintf(arena, "%s\n%s", value->name, value->type)};
    bool is_literal = rg_streq(style, "constant") && shows_elements(value);
    add_line(arena, &content, is_literal ? value->elements : value->name, !is_literal);
    add_line(arena, &content, value->type, false);
    return add_box(picture, content);
}

static size_t add_operator(rg_picture *picture, const rg_snapshot_node *node)
{
    rg_arena *arena = picture->arena;
    label content = {"operator"};
    rg_text tooltip = {.arena = arena};
    rg_text_add(&tooltip, node->op);
    add_line(arena, &content, node->op, false);
    for (size_t i = 0; i < node->attrs.count; i++) {
        rg_text_printf(&tooltip, "\n%s", node->attrs.items[i]);
        add_line(arena, &content, node->attrs.items[i], false);
    }
    if (node->omitted_inputs)
        add_line(arena, &content, rg_sprintf(arena, "%zu more inputs", node->omitted_inputs),
                 false);
    content.tooltip = rg_text_string(&tooltip);
    return add_box(picture, content);
}

static void note_source(rg_map *sources, const rg_snapshot_value *value, size_t box)
{
    rg_map_put(sources, RG_KEY(value), RG_COPY_ARRAY(sources->arena, size_t, &box, 1));
}

/* A value that no node of the picture gives is drawn as a box of its own. */
static void connect_value(rg_picture *picture, rg_map *sources, const rg_snapshot_value *value,
                          size_t to)
{
    if (!rg_map_get(sources, RG_KEY(value)))
        note_source(sources, value,
                    add_value(picture, value, value->elements ? "constant" : "value"));
    const size_t *from = rg_map_get(sources, RG_KEY(value));
    rg_vec_push(picture->arena, &picture->diagram.arrows, (rg_arrow){*from, to});
}

rg_picture *rg_picture_new(rg_arena *arena, const rg_snapshot *snapshot,
                           const rg_snapshot_side *side)
{
    rg_picture *picture = RG_NEW(arena, rg_picture);
    *picture = (rg_picture){arena, snapshot, side};
    rg_map sources = {.arena = arena};
    for (size_t i = 0; i < side->nodes.count; i++) {
        const rg_snapshot_node *node = &side->nodes.items[i];
        size_t box = add_operator(picture, node);
        for (size_t at = 0; at < node->outputs.count; at++)
            note_source(&sources, node->outputs.items[at], box);
    }
    for (size_t i = 0; i < side->nodes.count; i++)
        for (size_t at = 0; at < side->nodes.items[i].inputs.count; at++)
            connect_value(picture, &sources, side->nodes.items[i].inputs.items[at], i);
    for (size_t i = 0; i < side->results.count; i++)
        connect_value(picture, &sources, side->results.items[i],
                      add_value(picture, snapshot->before.results.items[i], "result"));
    return picture;
}

/* ---- As SVG ---- */

static void draw_curve(rg_text *page, rg_curve curve)
{
    rg_text_add(page, "<path d=\"");
    for (size_t i = 0; i < curve.count; i++)
        rg_text_printf(page, "%s%.1f %.1f",
                       i == 0   ? "M"
                       : i == 1 ? "C"
                                : " ",
                       curve.items[i].x, curve.items[i].y);
    rg_text_add(page, "\" marker-end=\"url(#arrow)\"/>");
}

static void draw_box(rg_text *page, rg_box box, const label *content)
{
    rg_text_printf(page, "<g class=\"%s\" transform=\"translate(%.1f %.1f)\">", content->style,
                   box.centre.x, box.centre.y - box.height / 2);
    rg_text_add_element(page, "title", content->tooltip);
    rg_text_printf(page, "<rect x=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"6\"/>",
                   -box.width / 2, box.width, box.height);
    for (size_t i = 0; i < content->lines.count; i++) {
        size_t baseline = PADDING + (i + 1) * LINE_HEIGHT - 3;
        rg_text_add_element(page, rg_sprintf(page->arena, "text y=\"%zu\"", baseline),
                            content->lines.items[i]);
    }
    rg_text_add(page, "</g>");
}

void rg_picture_add_svg(rg_text *page, const rg_picture *picture)
{
    const rg_diagram *diagram = &picture->diagram;
    double width = ceil(diagram->width) + 2 * MARGIN, height = ceil(diagram->height) + 2 * MARGIN;
    rg_text_printf(page, "<svg class=\"graph\" width=\"%.0f\" viewBox=\"%d %d %.0f %.0f\">", width,
                   -MARGIN, -MARGIN, width, height);
    for (size_t i = 0; i < diagram->curves.count; i++)
        draw_curve(page, diagram->curves.items[i]);
    for (size_t i = 0; i < diagram->boxes.count; i++)
        draw_box(page, diagram->boxes.items[i], &picture->labels.items[i]);
    rg_text_add(page, "</svg>");
}

/* ---- As text, in the syntax of rules ---- */

static void write_values(rg_text *text, rg_snapshot_values values)
{
    for (size_t i = 0; i < values.count; i++) {
        const rg_snapshot_value *value = values.items[i];
        rg_text_add(text, i ? ", " : "");
        rg_text_add_escaped(text, rg_str_of(shows_elements(value) ? value->elements : value->name));
    }
}

static void write_node(rg_text *text, const rg_snapshot_node *node)
{
    write_values(text, node->outputs);
    rg_text_printf(text, " = %s(", node->op);
    write_values(text, node->inputs);
    rg_text_add(text, node->omitted_inputs ? ", ..." : "");
    for (size_t i = 0; i < node->attrs.count; i++)
        rg_text_printf(text, "%s%s", i || node->inputs.count ? ", " : "", node->attrs.items[i]);
    rg_text_add(text, ")\n");
}

void rg_picture_add_text(rg_text *page, const rg_picture *picture)
{
    const rg_snapshot_side *side = picture->side;
    bool is_reversed = side == &picture->snapshot->before;
    rg_text text = {.arena = picture->arena};
    for (size_t i = 0; i < side->nodes.count; i++)
        write_node(&text, &side->nodes.items[is_reversed ? side->nodes.count - 1 - i : i]);
    rg_text_add(&text, side->results.count ? "return " : "");
    write_values(&text, side->results);
    rg_text_add_element(page, "pre", rg_text_string(&text));
}
