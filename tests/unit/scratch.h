#pragma once

/* Removes a folder and all that it holds. */
bool remove_tree(const char *folder);
