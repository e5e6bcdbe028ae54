/* A ping-pong between two processes, by two copies through shared memory and by one with process_vm_readv. */
#include "probe.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* As MPI libraries do, the sender fills one fragment while the receiver empties another. */
enum { FRAGMENT = 32 << 10, FRAGMENTS = 8 };

static struct {
    _Alignas(128) atomic_size_t posted;
    _Alignas(128) atomic_size_t taken;
    _Alignas(128) char ring[FRAGMENTS][FRAGMENT];
} *boxes;
/* Set by the first process before each ping. No bytes means the end. */
static struct {
    _Alignas(128) atomic_size_t pings;
    size_t bytes;
    int copies;
} *order;
static char *message;
static int self;
static pid_t peer;

static void send_message(size_t bytes, int copies)
{
    size_t posted = boxes[!self].posted;
    for (size_t done = 0; copies == 2 && done < bytes; done += FRAGMENT) {
        while (posted - boxes[!self].taken == FRAGMENTS) {
        }
        memcpy(boxes[!self].ring[posted % FRAGMENTS], message + done, bytes - done < FRAGMENT ? bytes - done : FRAGMENT);
        boxes[!self].posted = ++posted;
    }
    if (copies == 1)
        boxes[!self].posted = ++posted;
}

static void receive_message(size_t bytes, int copies)
{
    size_t taken = boxes[self].taken, step = copies == 2 ? FRAGMENT : bytes;
    for (size_t done = 0; done < bytes; done += step) {
        while (boxes[self].posted == taken) {
        }
        /* After the fork, both have the message at one address. */
        struct iovec whole = {message, bytes};
        if (copies == 2)
            memcpy(message + done, boxes[self].ring[taken % FRAGMENTS], bytes - done < step ? bytes - done : step);
        else if (process_vm_readv(peer, &whole, 1, &whole, 1, 0) != (ssize_t)bytes)
            quit(EXIT_UNSUPPORTED, "cross-memory attach");
        boxes[self].taken = ++taken;
    }
}

static void ping(void *unused)
{
    (void)unused;
    order->pings++;
    send_message(order->bytes, order->copies);
    receive_message(order->bytes, order->copies);
}

static _Noreturn void answer_pings(void)
{
    for (size_t answered = 0;; answered++) {
        while (order->pings == answered) {
        }
        size_t bytes = order->bytes;
        int copies = order->copies;
        if (!bytes)
            _Exit(0);
        receive_message(bytes, copies);
        /* So that the first process can tell the answer from its own message. */
        message[bytes - 1]++;
        send_message(bytes, copies);
    }
}

static double rate_mb_s(size_t bytes, int copies, uint64_t duration_ns)
{
    order->bytes = bytes;
    order->copies = copies;
    message[bytes - 1] = 1;
    ping(NULL);
    errno = 0;
    if (message[bytes - 1] != 2)
        quit(EXIT_FAILED, "a message did not arrive");
    return 2e3 * (double)bytes / time_batches(ping, NULL, duration_ns);
}

static void follow_peer(int signal_number)
{
    int status = signal_number;
    wait(&status);
    _Exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILED);
}

static void *shared(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        quit(EXIT_NO_MEMORY, "mmap");
    return memory;
}

/* cpus= two of them, kib= the sizes with the largest last, ms= for each size and way. */
void messaging(void)
{
    struct list cpus = list_argument("cpus"), sizes = list_argument("kib");
    size_t largest = (size_t)sizes.items[sizes.count - 1] << 10;
    uint64_t duration_ns = (uint64_t)number_argument("ms") * 1000000;
    boxes = shared(2 * sizeof *boxes);
    order = shared(sizeof *order);
    message = map_memory(largest, MADV_NORMAL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGCHLD, follow_peer);
    pid_t first = getpid(), second = fork();
    if (second < 0)
        quit(EXIT_NO_MEMORY, "fork");
    self = !second;
    peer = self ? first : second;
    pin(cpus.items[self ? cpus.count - 1 : 0]);
    memset(message, 0, largest);
    if (self) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        answer_pings();
    }
    for (size_t i = 0; i < sizes.count; i++) {
        size_t bytes = (size_t)sizes.items[i] << 10;
        double twice = rate_mb_s(bytes, 2, duration_ns), once = rate_mb_s(bytes, 1, duration_ns);
        printf("%s{\"kib\":%ld,\"two_copy_mb_s\":%.3f,\"single_copy_mb_s\":%.3f}", i ? "," : "{\"sizes\":[",
               sizes.items[i], twice, once);
    }
    puts("]}");
    signal(SIGCHLD, SIG_DFL);
    order->bytes = 0;
    order->pings++;
    wait(NULL);
}
