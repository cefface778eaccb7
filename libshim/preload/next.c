// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

#include "next.h"

#pragma GCC visibility push(hidden)
extern struct next __start_muxq_next[], __stop_muxq_next[];
#pragma GCC visibility pop

void *next_find(struct next *next)
{
	void *function = NULL;
	int saved = errno;

	if (next->version)
		function = dlvsym(RTLD_NEXT, next->name, next->version);
	next->function = function ?: dlsym(RTLD_NEXT, next->name);
	errno = saved;
	return next->function;
}

static __attribute__((constructor)) void find_all(void)
{
	struct next *next;

	for (next = __start_muxq_next; next < __stop_muxq_next; next++)
		next_find(next);
}
