#pragma once

enum { GP_NAME_SIZE = 4096 };

/* Writes a C++ or Rust name without its parameters or hash, cut short if need be, and keeps a
 * suffix such as "@plt". False if the name is not mangled. */
bool gp_demangle(const char *name, char text[GP_NAME_SIZE]);
