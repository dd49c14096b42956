/* Lends the rule language the engine's functions and the names of its passes. */
#ifndef RG_ENGINE_HOST_H
#define RG_ENGINE_HOST_H

#include "engine/language/host.h"

rg_language_host rg_engine_host(void);

#endif
