// SPDX-License-Identifier: MIT
#include <signal.h>
#include <unistd.h>

#include "interrupt.h"
#include "thread.h"

/* For the frames between the system call and the caller, and the red zone. */
#define SLACK 2048

long muxq_wait_mark(void)
{
	static __thread __attribute__((tls_model("initial-exec")))
	uint64_t last;

	/* A stack may have been another thread's, and marks must look like nothing else. */
	last = (last ?: muxq_self.claim) + 0x9e3779b97f4a7c15;
	return last;
}

static __always_inline bool has_mark(const void *top, size_t size, long mark)
{
	const long *word = (void *)((uintptr_t)top & -sizeof(long));

	for (size /= sizeof(*word); size--;)
		if (load_relaxed(--word) == mark)
			return true;
	return false;
}

static size_t frame_size;

static __attribute__((constructor)) void measure_frame(void)
{
	frame_size = sysconf(_SC_MINSIGSTKSZ) + SLACK;
}

static MUXQ_OUT_OF_LINE bool on_alternate_stack(long mark)
{
	stack_t stack;

	if (sigaltstack(NULL, &stack) || stack.ss_flags & SS_DISABLE)
		return false;
	return has_mark((char *)stack.ss_sp + stack.ss_size,
			stack.ss_size < frame_size ? stack.ss_size : frame_size,
			mark);
}

/* To be called at once, before other calls have written over the stack. */
MUXQ_OUT_OF_LINE __attribute__((no_sanitize("address"))) bool
muxq_handler_ran(long mark)
{
	/* Past this function's own frame, which may hold the mark. */
	return has_mark((char *)__builtin_frame_address(0) - 128, frame_size,
			mark) ||
	       on_alternate_stack(mark);
}
