/* The bits of a node's `marks`. */
#ifndef RG_ENGINE_EDIT_MARKS_H
#define RG_ENGINE_EDIT_MARKS_H

enum {
    RG_MARK_DRAFTED = 1,   /* it is part of a replacement, and not yet in the graph */
    RG_MARK_COMPUTED = 2,  /* it is drafted, and will become a constant */
    RG_MARK_QUEUED = 4,    /* it is waiting for a visit */
    RG_MARK_STALE = 8,     /* it must be inferred again at that visit */
    RG_MARK_FOLDABLE = 16, /* it depends on constants alone */
    RG_MARK_HIDDEN = 32,   /* see passes/hide_invalid.c */
};

#endif
