/* The one error type. A function that can fail returns false or NULL and fills in an rg_error. */
#ifndef RG_BASE_ERROR_H
#define RG_BASE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>

#define RG_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

typedef enum rg_fault {
    RG_FAULT_NONE,
    RG_FAULT_INVALID,     /* an input, option or output cannot be used */
    RG_FAULT_UNSUPPORTED, /* valid, but it cannot be evaluated here */
    RG_FAULT_MEMORY,
    RG_FAULT_CANCELLED,
    RG_FAULT_REFUTED, /* a check that the result had to pass said no */
} rg_fault;

/* The message is stored inline, so that reporting a failure cannot itself fail. */
typedef struct rg_error {
    rg_fault fault;
    char message[2048];
} rg_error;

/* All of these return false, so that a caller can write `return rg_fail(...)`. */
bool rg_fail(rg_error *error, const char *format, ...) RG_PRINTF(2, 3);
bool rg_fail_as(rg_error *error, rg_fault fault, const char *format, ...) RG_PRINTF(3, 4);
bool rg_vfail(rg_error *error, rg_fault fault, const char *format, va_list arguments)
    RG_PRINTF(3, 0);

/* Puts "PLACE: " before the message, as the error travels up to a caller that knows the place. */
bool rg_fail_within(rg_error *error, const char *format, ...) RG_PRINTF(2, 3);

#endif
