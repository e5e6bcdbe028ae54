/* hold MIB PIECE_KIB SECONDS FILE...: malloc and touch that much, print the files, and wait. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **words)
{
    size_t bytes = (size_t)atol(words[1]) << 20, piece = (size_t)atol(words[2]) << 10;
    for (size_t held = 0; held < bytes; held += piece) {
        volatile char *memory = malloc(piece);
        if (!memory)
            return 1;
        for (size_t place = 0; place < piece; place += 4096)
            memory[place] = 1;
    }
    for (int word = 4; word < count; word++) {
        FILE *file = fopen(words[word], "r");
        for (int letter; (letter = getc(file)) != EOF;)
            putchar(letter);
    }
    puts("held");
    fflush(stdout);
    return (int)sleep((unsigned)atoi(words[3]));
}
