// SPDX-License-Identifier: MIT
/*
 * vfork() returns twice on one stack, so the child would ruin the frame of a
 * wrapper. It has to be jumped to, which C cannot promise.
 */
#include <unistd.h>

#include "leave.h"

#ifdef __x86_64__

HIDES(vfork);

static __attribute__((used)) void *before_vfork(void)
{
	return LEAVE_THEN(vfork);
}

/* The stack must be aligned for the call. */
__attribute__((naked)) pid_t vfork(void)
{
	asm("sub $8, %rsp; call before_vfork; add $8, %rsp; jmp *%rax");
}

#else

/* POSIX allows this. */
pid_t vfork(void)
{
	return fork();
}

#endif
