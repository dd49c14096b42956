/* Finds rule files, on disk or among the shipped ones, and loads them into a set. */
#include "engine/language/ruleset.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/system/files.h"
#include "engine/language/image.h"
#include "engine/language/resolve.h"
#include "engine/language/shipped.h"

enum { LARGEST_FILE = 1 << 20 };

static const char PACKS[] = "packs/", TARGETS[] = "targets.yaml";

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool read_file(rg_ruleset *set, rg_rule_file file, rg_error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (file.text.length > LARGEST_FILE)
        return rg_fail(error, "%s: a rule file holds at most %d bytes",
                       rg_escape(set->arena, file.name), LARGEST_FILE);
    if (file.text.length >= 3 && memcmp(file.text.data, byte_order_mark, 3) == 0)
        file.text = (rg_str){file.text.data + 3, file.text.length - 3};
    set->has_added_files |= !file.is_builtin;
    return rg_ruleset_read(set, RG_COPY_ARRAY(set->arena, rg_rule_file, &file, 1), error);
}

static bool read_shipped(rg_ruleset *set, const rg_shipped_file *file, rg_error *error)
{
    const char *name = rg_sprintf(set->arena, "rules/%s", file->path);
    rg_rule_file shipped = {name, file->text, .is_shipped = true,
                            .is_builtin = !starts_with(file->path, PACKS)};
    return read_file(set, shipped, error);
}

rg_ruleset *rg_ruleset_create(rg_arena *arena, rg_language_host host, rg_builtin_rules builtin,
                              rg_error *error)
{
    rg_ruleset *set = RG_NEW(arena, rg_ruleset);
    set->host = host;
    set->arena = set->defines_by_name.arena = set->packs.arena = arena;
    if (rg_builtin_image.length)
        rg_ruleset_restore(set, rg_builtin_image);
    for (const rg_shipped_file *file = rg_shipped_files; file->path; file++) {
        bool is_restored = rg_builtin_image.length && !rg_streq(file->path, TARGETS);
        if (!is_restored && !starts_with(file->path, PACKS) && !read_shipped(set, file, error))
            return NULL;
    }
    if (builtin == RG_NO_BUILTIN_RULES)
        set->rules.count = set->resolved_rules = 0;
    return rg_ruleset_resolve(set, error) ? set : NULL;
}

static bool read_text(rg_ruleset *set, const char *name, rg_str text, rg_error *error)
{
    rg_rule_file file = {rg_strdup(set->arena, rg_str_of(name)),
                         {rg_strdup(set->arena, text), text.length}};
    return read_file(set, file, error);
}

bool rg_ruleset_add_text(rg_ruleset *set, const char *name, rg_str text, rg_error *error)
{
    return read_text(set, name, text, error) && rg_ruleset_resolve(set, error);
}

static bool fail_with_errno(rg_ruleset *set, const char *path, rg_error *error)
{
    rg_fault fault = errno == ENOMEM ? RG_FAULT_MEMORY : RG_FAULT_INVALID;
    const char *cause = strerror(errno);
    return rg_fail_as(error, fault, "%s: %s", rg_escape(set->arena, path), cause);
}

static bool read_path(rg_ruleset *set, const char *path, rg_error *error)
{
    rg_arena *scratch = rg_arena_child(set->arena);
    char *bytes = rg_alloc_raw(scratch, LARGEST_FILE + 1, 1);
    FILE *file = rg_fs_fopen(path);
    size_t size = file ? fread(bytes, 1, LARGEST_FILE + 1, file) : 0;
    bool done = file && !ferror(file);
    int cause = errno;
    if (file)
        fclose(file);
    errno = cause;
    done = done ? read_text(set, path, (rg_str){bytes, size}, error)
                : fail_with_errno(set, path, error);
    rg_arena_free(scratch);
    return done;
}

static bool is_rule_file(const char *name)
{
    const char *ending = strrchr(name, '.');
    return *name != '.' && ending && (!strcasecmp(ending, ".yaml") || !strcasecmp(ending, ".yml"));
}

static void close_folder(void *folder)
{
    rg_listing_close(folder);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool read_folder(rg_ruleset *set, const char *path, rg_error *error)
{
    rg_arena *scratch = rg_arena_child(set->arena);
    rg_listing *folder = rg_listing_open(path);
    if (!folder)
        return fail_with_errno(set, path, error);
    rg_arena_defer(scratch, close_folder, folder);

    RG_VEC(const char *) files = {0};
    const char *slash = rg_is_separator(path[strlen(path) - 1]) ? "" : "/";
    for (const char *name; (name = rg_listing_next(folder, &(bool){0}));)
        if (is_rule_file(name))
            rg_vec_push(scratch, &files, rg_sprintf(scratch, "%s%s%s", path, slash, name));
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, compare_paths);

    bool done = files.count > 0 || rg_fail(error, "%s: the folder has no .yaml or .yml file",
                                           rg_escape(scratch, path));
    for (size_t i = 0; done && i < files.count; i++)
        done = read_path(set, files.items[i], error);
    rg_arena_free(scratch);
    return done;
}

static bool read_pack(rg_ruleset *set, const char *name, rg_error *error)
{
    rg_suggestion suggestion = {.word = name};
    for (const rg_shipped_file *file = rg_shipped_files; file->path; file++) {
        if (!starts_with(file->path, PACKS))
            continue;
        const char *stem = file->path + strlen(PACKS);
        const char *pack = rg_strdup(set->arena, (rg_str){stem, strcspn(stem, ".")});
        rg_suggestion_consider(&suggestion, pack);
        if (!rg_streq(pack, name))
            continue;
        bool is_loaded = rg_map_get(&set->packs, rg_str_of(pack)) != NULL;
        rg_map_put(&set->packs, rg_str_of(pack), file);
        return is_loaded || read_shipped(set, file, error);
    }
    return rg_fail(error, "%s: no such file, folder or pack of rules%s",
                   rg_escape(set->arena, name), rg_suggestion_text(set->arena, &suggestion));
}

bool rg_ruleset_add_pack(rg_ruleset *set, const char *name, rg_error *error)
{
    return read_pack(set, name, error) && rg_ruleset_resolve(set, error);
}

bool rg_ruleset_add_path(rg_ruleset *set, const char *path, rg_error *error)
{
    rg_entry_status status;
    bool done;
    if (!rg_fs_stat(path, &status))
        done = errno == ENOENT ? read_pack(set, path, error) : fail_with_errno(set, path, error);
    else
        done = status.kind == RG_ENTRY_FOLDER ? read_folder(set, path, error)
                                              : read_path(set, path, error);
    return done && rg_ruleset_resolve(set, error);
}

const rg_rule *rg_ruleset_rule(const rg_ruleset *set, const char *name)
{
    for (size_t i = 0; i < set->rules.count; i++)
        if (rg_streq(set->rules.items[i]->name, name))
            return set->rules.items[i];
    return NULL;
}

const rg_rule *rg_ruleset_require_rule(const rg_ruleset *set, rg_arena *arena, const char *name,
                                       rg_error *error)
{
    const rg_rule *rule = rg_ruleset_rule(set, name);
    if (rule)
        return rule;
    rg_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < rg_ruleset_count(set); i++)
        rg_suggestion_consider(&suggestion, rg_ruleset_at(set, i).name);
    if (suggestion.best && rg_streq(suggestion.best, name))
        rg_fail(error, "%s is one of the engine's passes, not a rule", name);
    else
        rg_fail(error, "no rule is named '%s'%s%s", rg_escape(arena, name),
                set->has_added_files ? ""
                                     : " among the built-in ones (--rules adds a file or a pack)",
                rg_suggestion_text(arena, &suggestion));
    return NULL;
}

const rg_target *rg_ruleset_target(const rg_ruleset *set, const char *name)
{
    for (size_t i = set->targets.count; i-- > 0;)
        if (rg_streq(set->targets.items[i]->name, name))
            return set->targets.items[i];
    return NULL;
}

static void fail_to_find_target(const rg_ruleset *set, rg_arena *arena, const char *name,
                                rg_error *error)
{
    rg_suggestion suggestion = {.word = name};
    rg_text known = {.arena = arena};
    for (size_t i = 0; i < set->targets.count; i++) {
        rg_suggestion_consider(&suggestion, set->targets.items[i]->name);
        rg_text_printf(&known, "%s%s", i ? ", " : "", set->targets.items[i]->name);
    }
    rg_fail(error, "unknown target '%s'%s", rg_escape(arena, name),
            suggestion.best ? rg_suggestion_text(arena, &suggestion)
                            : rg_sprintf(arena, "; the targets are %s", rg_text_string(&known)));
}

static bool read_release(const rg_target *target, rg_arena *arena, const char *text,
                         rg_release *release, rg_error *error)
{
    rg_release example = target->release;
    if (!example.order)
        example = rg_target_next_release(target, example);
    if (!example.order)
        return rg_fail(error, "target %s has no releases", target->name);
    if (!rg_release_parse(rg_strdup(arena, rg_str_of(text)), release))
        return rg_fail(error, "'%s' is not a release number; write one as in %s@%s",
                       rg_escape(arena, text), target->name, example.text);
    return release->order >= target->release.order ||
           rg_fail(error, "target %s starts at release %s, and %s is older", target->name,
                   target->release.text, text);
}

const rg_target *rg_ruleset_choose_target(const rg_ruleset *set, rg_arena *arena, const char *name,
                                          rg_error *error)
{
    const rg_target *target = rg_ruleset_target(set, name);
    if (target) /* its own name may have an @ in it */
        return target;
    const char *at = strrchr(name, '@');
    const char *family = at ? rg_strdup(arena, (rg_str){name, (size_t)(at - name)}) : name;
    target = at ? rg_ruleset_target(set, family) : NULL;
    if (!target) {
        fail_to_find_target(set, arena, family, error);
        return NULL;
    }
    rg_release release = {0};
    return read_release(target, arena, at + 1, &release, error)
               ? rg_target_at(arena, target, release)
               : NULL;
}

const struct rg_declared *rg_ruleset_declared(const rg_ruleset *set)
{
    return set->declared;
}

size_t rg_ruleset_count(const rg_ruleset *set)
{
    return set->host.pass_count + set->rules.count;
}

rg_ruleset_entry rg_ruleset_at(const rg_ruleset *set, size_t index)
{
    if (index < set->host.pass_count)
        return set->host.pass_at(index);
    const rg_rule *rule = set->rules.items[index - set->host.pass_count];
    return (rg_ruleset_entry){rule->name, rule->doc, rule->span.source->file->name,
                              rule->span.source->line + 1, .is_judged = true};
}
