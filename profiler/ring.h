/* A stream of bytes from one producer to one consumer, with no locks and no waiting. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum { GP_RING_SIZE = 1 << 19, GP_CACHE_LINE = 64 };

/* Zero is an empty ring. */
struct gp_ring {
    _Atomic size_t written;
    char apart[GP_CACHE_LINE];
    _Atomic size_t read;
    char bytes[GP_RING_SIZE];
};

static inline size_t gp_ring_used(const struct gp_ring *ring)
{
    return atomic_load_explicit(&ring->written, memory_order_acquire) -
           atomic_load_explicit(&ring->read, memory_order_acquire);
}

/* Both move some of the bytes and return how many: 0 only if the ring is full, or empty. */
static inline size_t gp_ring_write(struct gp_ring *ring, const void *bytes, size_t size)
{
    size_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    size_t at = written % GP_RING_SIZE, room = GP_RING_SIZE - gp_ring_used(ring);
    size = MIN(size, MIN(room, GP_RING_SIZE - at));
    memcpy(ring->bytes + at, bytes, size);
    atomic_store_explicit(&ring->written, written + size, memory_order_release);
    return size;
}

static inline size_t gp_ring_read(struct gp_ring *ring, void *bytes, size_t size)
{
    size_t read = atomic_load_explicit(&ring->read, memory_order_relaxed);
    size_t at = read % GP_RING_SIZE, used = gp_ring_used(ring);
    size = MIN(size, MIN(used, GP_RING_SIZE - at));
    memcpy(bytes, ring->bytes + at, size);
    atomic_store_explicit(&ring->read, read + size, memory_order_release);
    return size;
}
