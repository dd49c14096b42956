/* Reading UTF-8, and which characters must not reach a terminal. */
#ifndef RG_BASE_SYSTEM_UTF8_H
#define RG_BASE_SYSTEM_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct rg_character {
    uint32_t code; /* of an invalid one, its byte */
    size_t length;
    bool is_valid;
} rg_character;

/* The first of `size` bytes, which is not 0: table 3-7 of the Unicode Standard. */
static inline rg_character rg_character_at(const char *text, size_t size)
{
    const unsigned char *at = (const unsigned char *)text;
    const rg_character byte = {at[0], 1, at[0] < 0x80};
    size_t length = at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : 4;
    if (at[0] < 0xC2 || at[0] > 0xF4 || length > size)
        return byte;
    uint32_t code = at[0] & (0x7F >> length);
    int least = at[0] == 0xE0 ? 0xA0 : at[0] == 0xF0 ? 0x90 : 0x80;
    int most = at[0] == 0xED ? 0x9F : at[0] == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < length; i++, least = 0x80, most = 0xBF) {
        if (at[i] < least || at[i] > most)
            return byte;
        code = code << 6 | (at[i] & 0x3F);
    }
    return (rg_character){code, length, true};
}

/* False for what could steer a terminal, start a line, or change the direction of the text. */
static inline bool rg_is_printable(rg_character character)
{
    uint32_t code = character.code;
    bool is_control = code < ' ' || (code >= 0x7F && code <= 0x9F);
    bool is_mark = code == 0x061C || code == 0x200E || code == 0x200F;
    bool is_override = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return character.is_valid && !is_control && !is_mark && !is_override;
}

#endif
