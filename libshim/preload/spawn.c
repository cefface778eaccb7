// SPDX-License-Identifier: MIT
/*
 * A new thread or process would inherit a member's one CPU, and perhaps
 * SCHED_IDLE. Inside glibc none of these calls another through the PLT, so each
 * is here. fork() has a handler instead.
 */
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>
#include <wordexp.h>

#include "leave.h"

HIDES(clone);
HIDES(_Fork);
HIDES_VERSION(posix_spawn, "GLIBC_2.15");
HIDES_VERSION(posix_spawnp, "GLIBC_2.15");
HIDES(system);
HIDES(popen);
HIDES(wordexp);
HIDES(pthread_create);
HIDES(thrd_create);

/* As in libc, the last three are passed on whether or not they were given. */
int clone(int (*run)(void *arg), void *stack, int flags, void *arg, ...)
{
	pid_t *parent_tid, *child_tid;
	va_list rest;
	void *tls;

	va_start(rest, arg);
	parent_tid = va_arg(rest, pid_t *);
	tls = va_arg(rest, void *);
	child_tid = va_arg(rest, pid_t *);
	va_end(rest);
	return LEAVE_THEN(clone)(run, stack, flags, arg, parent_tid, tls,
				 child_tid);
}

pid_t _Fork(void)
{
	return LEAVE_THEN(_Fork)();
}

int posix_spawn(pid_t *pid, const char *path,
		const posix_spawn_file_actions_t *actions,
		const posix_spawnattr_t *attr, char *const argv[],
		char *const envp[])
{
	return LEAVE_THEN(posix_spawn)(pid, path, actions, attr, argv, envp);
}

int posix_spawnp(pid_t *pid, const char *file,
		 const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attr, char *const argv[],
		 char *const envp[])
{
	return LEAVE_THEN(posix_spawnp)(pid, file, actions, attr, argv, envp);
}

int system(const char *command)
{
	return LEAVE_THEN(system)(command);
}

FILE *popen(const char *command, const char *mode)
{
	return LEAVE_THEN(popen)(command, mode);
}

int wordexp(const char *words, wordexp_t *result, int flags)
{
	return LEAVE_THEN(wordexp)(words, result, flags);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
		   void *(*run)(void *arg), void *arg)
{
	return LEAVE_THEN(pthread_create)(thread, attr, run, arg);
}

int thrd_create(thrd_t *thread, thrd_start_t run, void *arg)
{
	return LEAVE_THEN(thrd_create)(thread, run, arg);
}
