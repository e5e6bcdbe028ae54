/* What the timing loops share. Each command takes NAME=VALUE arguments and prints one JSON object. */
#ifndef PROBE_H
#define PROBE_H

#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
/* Makes the compiler compute a value, and forget what it knows of it. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value) : : "memory")

enum { EXIT_FAILED = 1, EXIT_NO_MEMORY = 3, EXIT_UNSUPPORTED = 4 };

struct list {
    size_t count;
    long *items;
};

_Noreturn void quit(int status, const char *what);
const char *text_argument(const char *name);
long number_argument(const char *name);
struct list list_argument(const char *name);

void *allocate(size_t count, size_t size);
/* Anonymous memory on a huge page boundary. advice is MADV_NORMAL, MADV_HUGEPAGE or MADV_NOHUGEPAGE. */
void *map_memory(size_t bytes, int advice);
/* Links the slots, stride bytes apart, into one random cycle of pointers. */
void link_randomly(char *memory, size_t slots, size_t stride);

void pin(long cpu);
/* Runs member(place) on each CPU at once, the first in the calling thread. */
void run_team(struct list cpus, void (*member)(size_t place));
/* Waits for the whole team without sleeping, because a CPU that idles restarts its tick. */
void meet(void);

static inline uint64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}

/* Calls batch until duration_ns have passed, and returns the mean time of a call. */
double time_batches(void (*batch)(void *), void *context, uint64_t duration_ns);
/* A batch: follows CHASE_STEPS pointers from *position. */
enum { CHASE_STEPS = 4096 };
void chase(void *position);

void noise(void), matrix(void), triad(void), hugepages(void), fragmentation(void);
void syscalls(void), io(void), throughput(void), spin(void), allowed(void), messaging(void);

#endif
