// SPDX-License-Identifier: MIT
#include <assert.h>
#include <getopt.h>
#include <search.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "program.h"

static struct section {
	char *start, *stop, *saved;
} sections[] = {
	{ __start_program_data, __stop_program_data },
	{ __start_program_bss, __stop_program_bss },
	{},
};

static jmp_buf exited;
static void *allocations;

/* ASan's red zones lie between the variables, so memcpy() will not do. */
static __attribute__((no_sanitize("address", "undefined", "coverage"),
		      no_builtin)) void
copy(char *to, const char *from, size_t size)
{
	while (size--)
		*to++ = *from++;
}

static void reset(struct section *section)
{
	size_t size = section->stop - section->start;

	if (!section->saved) {
		section->saved = malloc(size);
		copy(section->saved, section->start, size);
	}
	copy(section->start, section->saved, size);
}

bool program_run(void (*run)(void))
{
	for (struct section *section = sections; section->start; section++)
		reset(section);
	tdestroy(allocations, free);
	allocations = NULL;
	optind = 0;

	if (setjmp(exited))
		return false;
	run();
	return true;
}

void program_exit(int status)
{
	longjmp(exited, 1);
}

/* Printing has ASan check the arguments. */
void program_errx(int status, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	assert(vsnprintf(message, sizeof(message), format, args) > 0 && status);
	va_end(args);
	program_exit(status);
}

static int compare(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

void *program_calloc(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	assert(memory && tsearch(memory, &allocations, compare));
	return memory;
}

void program_free(void *memory)
{
	tdelete(memory, &allocations, compare);
	free(memory);
}

void *program_mmap(void *address, size_t size, int prot, int flags, int fd,
		   off_t offset)
{
	assert(flags & MAP_ANONYMOUS);
	return program_calloc(1, size);
}

char *program_file(const void *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("input", 0);
		sprintf(path, "/proc/self/fd/%d", fd);
	}
	assert(pwrite(fd, data, size, 0) == (ssize_t)size);
	assert(!ftruncate(fd, size));
	return path;
}
