/* Socket addresses between guest and host. Both calls return 0 or a negative errno. */
#pragma once

#include "emu/linux/syscall.h"

#include <sys/socket.h>

struct gp_socket_address {
    struct sockaddr_storage bytes;
    socklen_t size;
};

int gp_load_socket_address(const struct gp_process *process, uint64_t address, uint64_t size,
                           struct gp_socket_address *host);
/* The guest says how much room there is, and is told the true size, through `size_address`. */
int gp_store_socket_address(struct gp_process *process, uint64_t address, uint64_t size_address,
                            const struct gp_socket_address *host);
