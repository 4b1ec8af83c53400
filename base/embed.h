/* Puts a file's bytes into the program at build time. */
#pragma once

#include <stddef.h>

/*
 * At file scope, defines `const char name[]`: the file at `path`, followed by a NUL. The path is a
 * string literal, from the project's root; the Makefile reads it from here to know what to rebuild.
 */
#define GP_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n" #name ":\n"                                                   \
            ".incbin \"" path "\"\n" #name "_end:\n"                                               \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char __attribute__((visibility("hidden"))) name[], name##_end[] /* NOLINT */

/* The file's length, without the NUL. */
#define GP_EMBEDDED_SIZE(name) ((size_t)(name##_end - (name)))
