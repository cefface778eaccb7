/* SPDX-License-Identifier: MIT */
/*
 * Runs a program's code many times in one process, though it has global variables
 * and exits on bad input. The make rules move those variables to sections of their
 * own, and rename its main() and its calls that exit or allocate.
 */
#ifndef PARSERS_PROGRAM_H
#define PARSERS_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From the linker. */
extern char __start_program_data[], __stop_program_data[];
extern char __start_program_bss[], __stop_program_bss[];

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Calls @run as if in a new process. Returns false if that exited. */
bool program_run(void (*run)(void));
void program_exit(int status) __attribute__((noreturn));
int program_main(int argc, char **argv);

/* Returns the path of a file that holds these bytes, until the next call. */
char *program_file(const void *data, size_t size);

#endif
