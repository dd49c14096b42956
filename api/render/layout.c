#include "api/render/layout.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/span.h"
#include "base/system/files.h"
#include "base/system/process.h"

enum { PIXELS_PER_INCH = 72 };

/* ---- Running dot ---- */

static void close_file(void *file)
{
    fclose(file);
}

/* Files rather than pipes: nothing can block, and the caller's process gets no SIGPIPE. */
static FILE *open_scratch(rg_arena *arena)
{
    FILE *file = rg_fs_scratch_file();
    if (file)
        rg_arena_defer(arena, close_file, file);
    return file;
}

static void run_dot(FILE *input, FILE *output)
{
    rewind(input);
    rg_run_filter("dot", "-Tplain", input, output);
    rewind(output);
}

static void write_diagram(FILE *file, const rg_diagram *diagram)
{
    fputs("digraph { ordering=in; nodesep=0.18; ranksep=0.3; edge [arrowhead=none];\n"
          "node [shape=box, fixedsize=true, label=\"\"];\n",
          file);
    for (size_t i = 0; i < diagram->boxes.count; i++)
        fprintf(file, "%zu [width=%.3f, height=%.3f];\n", i,
                diagram->boxes.items[i].width / PIXELS_PER_INCH,
                diagram->boxes.items[i].height / PIXELS_PER_INCH);
    for (size_t i = 0; i < diagram->arrows.count; i++)
        fprintf(file, "%zu -> %zu;\n", diagram->arrows.items[i].from, diagram->arrows.items[i].to);
    fputs("}\n", file);
}

/* ---- Its "plain" format: a line for the graph, each node and each edge, and then "stop" ---- */

static double read_number(FILE *file)
{
    char word[32];
    return fscanf(file, "%31s", word) == 1 ? strtod(word, NULL) : 0;
}

/* Graphviz measures in inches from the bottom left. */
static rg_point read_point(FILE *file, const rg_diagram *diagram)
{
    double x = read_number(file), y = read_number(file);
    return (rg_point){x * PIXELS_PER_INCH, diagram->height - y * PIXELS_PER_INCH};
}

static void read_size(FILE *file, rg_diagram *diagram)
{
    read_number(file); /* the scale */
    diagram->width = read_number(file) * PIXELS_PER_INCH;
    diagram->height = read_number(file) * PIXELS_PER_INCH;
}

static void read_node(FILE *file, rg_diagram *diagram)
{
    double index = read_number(file);
    if (index >= 0 && index < (double)diagram->boxes.count)
        diagram->boxes.items[(size_t)index].centre = read_point(file, diagram);
}

static void read_edge(rg_arena *arena, FILE *file, rg_diagram *diagram)
{
    read_point(file, diagram); /* in truth the two ends */
    rg_curve curve = {0};
    for (double count = read_number(file); (double)curve.count < count && !feof(file);)
        rg_vec_push(arena, &curve, read_point(file, diagram));
    rg_vec_push(arena, &diagram->curves, curve);
}

static bool read_diagram(rg_arena *arena, FILE *file, rg_diagram *diagram)
{
    for (char word[8]; fscanf(file, "%7s", word) == 1 && !rg_streq(word, "stop");) {
        if (rg_streq(word, "graph"))
            read_size(file, diagram);
        else if (rg_streq(word, "node"))
            read_node(file, diagram);
        else if (rg_streq(word, "edge"))
            read_edge(arena, file, diagram);
        if (fscanf(file, "%*[^\n]") == EOF)
            return false;
    }
    return !feof(file) && !ferror(file);
}

bool rg_lay_out(rg_arena *arena, rg_diagrams diagrams)
{
    FILE *input = open_scratch(arena), *output = open_scratch(arena);
    if (!input || !output)
        return false;
    for (size_t i = 0; i < diagrams.count; i++)
        write_diagram(input, diagrams.items[i]);
    if (diagrams.count)
        run_dot(input, output);
    for (size_t i = 0; i < diagrams.count; i++)
        if (!read_diagram(arena, output, diagrams.items[i]))
            return false;
    return true;
}
