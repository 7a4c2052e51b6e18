/* Fast hashes for the containers. */
#ifndef BAREPERF_BASE_HASH_H
#define BAREPERF_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t word)
{
    word = (word ^ (word >> 29)) * 0x9e3779b97f4a7c15U;
    return word ^ (word >> 32);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t hash = size;
    for (; size >= 8; size -= 8, next += 8) {
        uint64_t word;
        memcpy(&word, next, 8);
        hash = hash_word(hash ^ word);
    }
    uint64_t tail = 0;
    for (size_t i = 0; i < size; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.*): it takes a set member's later bytes for unset */
        tail = tail << 8 | (uint8_t)next[i];
    return hash_word(hash ^ tail);
}

#endif
