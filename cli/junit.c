#include "cli/junit.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/files.h"

static void write_text(FILE *file, const char *text, size_t length)
{
    for (const char *c = text; c < text + length; c++) {
        if (strchr("<>&\"", *c))
            fprintf(file, "&#%d;", *c);
        else
            fputc((unsigned char)*c < ' ' && *c != '\n' ? '?' : *c, file);
    }
}

/* An attribute holds the first line of its value. */
static void write_attribute(FILE *file, const char *name, const char *value)
{
    fprintf(file, " %s=\"", name);
    write_text(file, value, strcspn(value, "\n"));
    fputc('"', file);
}

static void write_case(FILE *file, const rg_rule_test *test)
{
    fprintf(file, "    <testcase name=\"%s: ", test->kind);
    write_text(file, test->text, strlen(test->text));
    fputc('"', file);
    write_attribute(file, "classname", test->rule);
    write_attribute(file, "file", test->file);
    fprintf(file, " line=\"%d\">", test->line);
    if (test->detail) {
        const char *element = test->outcome == RG_TEST_FAILED ? "failure" : "skipped";
        fprintf(file, "<%s", element);
        write_attribute(file, "message", test->detail);
        fputc('>', file);
        write_text(file, test->detail, strlen(test->detail));
        fprintf(file, "</%s>", element);
    }
    fputs("</testcase>\n", file);
}

/* Returns where the next rule's tests start. */
static size_t write_suite(FILE *file, const rg_rule_tests *tests, size_t start)
{
    const char *rule = rg_rule_tests_at(tests, start)->rule;
    size_t end = start, counts[RG_TEST_UNCHECKED + 1] = {0};
    for (const rg_rule_test *test;
         (test = rg_rule_tests_at(tests, end)) && strcmp(test->rule, rule) == 0; end++)
        counts[test->outcome]++;

    fputs("  <testsuite", file);
    write_attribute(file, "name", rule);
    fprintf(file, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n", end - start,
            counts[RG_TEST_FAILED], counts[RG_TEST_UNCHECKED]);
    for (size_t i = start; i < end; i++)
        write_case(file, rg_rule_tests_at(tests, i));
    fputs("  </testsuite>\n", file);
    return end;
}

/* The whole of what was written to `file`, to be freed; zeroed after a failure. */
static rg_buffer read_back(FILE *file)
{
    long size = fflush(file) == 0 && !ferror(file) ? ftell(file) : -1;
    if (size <= 0)
        return (rg_buffer){0};
    char *text = cli_resize(NULL, (size_t)size, 1);
    rewind(file);
    if (fread(text, (size_t)size, 1, file) == 1)
        return (rg_buffer){text, (size_t)size};
    free(text);
    return (rg_buffer){0};
}

static rg_buffer render(const rg_rule_tests *tests)
{
    FILE *file = rg_fs_scratch_file();
    if (!file)
        return (rg_buffer){0};
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", file);
    for (size_t i = 0; rg_rule_tests_at(tests, i);)
        i = write_suite(file, tests, i);
    fputs("</testsuites>\n", file);
    rg_buffer text = read_back(file);
    fclose(file);
    return text;
}

cli_exit cli_write_junit(const char *path, const rg_rule_tests *tests)
{
    rg_buffer text = render(tests);
    if (!text.data) {
        cli_say(CLI_RED, "error", "%s: cannot write: %s", path, strerror(errno));
        return CLI_UNUSABLE;
    }
    fflush(stdout); /* which `path` may be */
    cli_exit status = cli_conclude(rg_file_save(path, &text));
    free((void *)text.data);
    return status;
}
