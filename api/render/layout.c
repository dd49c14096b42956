#include "api/render/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/span.h"

enum { PIXELS_PER_INCH = 72 };

/* ---- Running dot ---- */

static void close_file(void *file)
{
    fclose(file);
}

/* Files rather than pipes: nothing can block, and the caller's process gets no SIGPIPE. */
static FILE *open_in_memory(rg_arena *arena)
{
    int descriptor = memfd_create("regraft", MFD_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w+");
    if (file)
        rg_arena_defer(arena, close_file, file);
    else if (descriptor >= 0)
        close(descriptor);
    return file;
}

/* Whether it succeeded shows in its output. */
static void run_dot(FILE *input, FILE *output)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return;
    rewind(input);
    pid_t child;
    if (!posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO) &&
        !posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO) &&
        !posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) &&
        !posix_spawnp(&child, "dot", &actions, NULL, (char *[]){"dot", "-Tplain", NULL}, environ))
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    posix_spawn_file_actions_destroy(&actions);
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
    FILE *input = open_in_memory(arena), *output = open_in_memory(arena);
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
