/* Makes allocations fail on demand. It sees those of our own code, on any thread, but not those
 * inside shared libraries. */
#pragma once

/*
 * Calls `attempt` with its first allocation failing, then its second, and so on, until it makes
 * no more. `attempt` returns whether it succeeded, which the last call must, and frees what it
 * made: ASan finds the leaks. Returns how many calls did not succeed.
 */
long fail_each_allocation(bool (*attempt)(void *context), void *context);
