/* The built-in rules and definitions, parsed and resolved once, when regraft is built.
 *
 * Parsing them takes as long as optimizing a small model, and restoring their image a small part of
 * that. An image is the same on every platform, and serves only the sources that it was made with.
 */
#ifndef RG_ENGINE_LANGUAGE_IMAGE_H
#define RG_ENGINE_LANGUAGE_IMAGE_H

#include "engine/language/ruleset.h"

/* Empty in the program that makes it (cmake/write_image.c), and where that cannot be run. */
extern const rg_str rg_builtin_image;

/* Of a set that has only what is built in. The targets are left out. */
rg_str rg_ruleset_image(rg_arena *arena, rg_ruleset *set);

/* Into an empty set, which then points into the image. */
void rg_ruleset_restore(rg_ruleset *set, rg_str image);

#endif
