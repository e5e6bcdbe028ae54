/* The command line. */
#include "probe.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

static const struct {
    const char *name;
    void (*run)(void);
} commands[] = {
    {"noise", noise},       {"matrix", matrix}, {"triad", triad},           {"hugepages", hugepages},
    {"syscalls", syscalls}, {"io", io},         {"throughput", throughput}, {"fragmentation", fragmentation},
    {"spin", spin},         {"allowed", allowed}, {"messaging", messaging},
};
static char **arguments;

void quit(int status, const char *what)
{
    fprintf(stderr, "%s%s%s\n", what, errno ? ": " : "", errno ? strerror(errno) : "");
    _Exit(status);
}

const char *text_argument(const char *name)
{
    size_t length = strlen(name);
    for (char **argument = arguments; *argument; argument++)
        if (!strncmp(*argument, name, length) && (*argument)[length] == '=')
            return *argument + length + 1;
    errno = EINVAL;
    quit(EXIT_FAILED, name);
}

struct list list_argument(const char *name)
{
    const char *text = text_argument(name);
    struct list list = {0, allocate(strlen(text) + 1, sizeof(long))};
    for (char *end;; text = end + 1) {
        long item = strtol(text, &end, 10);
        if (end == text || item < 0 || (*end && *end != ',')) {
            errno = EINVAL;
            quit(EXIT_FAILED, name);
        }
        list.items[list.count++] = item;
        if (!*end)
            return list;
    }
}

long number_argument(const char *name)
{
    return list_argument(name).items[0];
}

int main(int count, char **words)
{
    /* A probe must not outlive a lost connection. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (size_t i = 0; count > 1 && i < COUNT(commands); i++)
        if (!strcmp(words[1], commands[i].name)) {
            arguments = words + 2;
            commands[i].run();
            return 0;
        }
    errno = 0;
    quit(EXIT_FAILED, "usage: probe COMMAND NAME=VALUE...");
}
