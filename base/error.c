#include "base/error.h"

#include <stdio.h>

bool rg_vfail(rg_error *error, rg_fault fault, const char *format, va_list arguments)
{
    error->fault = fault;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    return false;
}

bool rg_fail(rg_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rg_vfail(error, RG_FAULT_INVALID, format, arguments);
    va_end(arguments);
    return false;
}

bool rg_fail_as(rg_error *error, rg_fault fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rg_vfail(error, fault, format, arguments);
    va_end(arguments);
    return false;
}

bool rg_fail_within(rg_error *error, const char *format, ...)
{
    char place[sizeof error->message / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);

    rg_error cause = *error;
    return rg_fail_as(error, cause.fault, "%s: %s", place, cause.message);
}
