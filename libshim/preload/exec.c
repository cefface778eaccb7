// SPDX-License-Identifier: MIT
/* A new program would take a member's one CPU for all that it may use. */
#include <stdarg.h>
#include <unistd.h>

#include "leave.h"

HIDES(execve);
HIDES(execveat);
HIDES(fexecve);
HIDES(execv);
HIDES(execvp);
HIDES(execvpe);

int execve(const char *path, char *const argv[], char *const envp[])
{
	return LEAVE_THEN(execve)(path, argv, envp);
}

int execveat(int dir, const char *path, char *const argv[], char *const envp[],
	     int flags)
{
	return LEAVE_THEN(execveat)(dir, path, argv, envp, flags);
}

int fexecve(int fd, char *const argv[], char *const envp[])
{
	return LEAVE_THEN(fexecve)(fd, argv, envp);
}

int execv(const char *path, char *const argv[])
{
	return LEAVE_THEN(execv)(path, argv);
}

int execvp(const char *file, char *const argv[])
{
	return LEAVE_THEN(execvp)(file, argv);
}

int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return LEAVE_THEN(execvpe)(file, argv, envp);
}

static size_t list_length(const char *arg, va_list rest)
{
	size_t length = 0;
	va_list copy;

	va_copy(copy, rest);
	for (; arg; arg = va_arg(copy, const char *))
		length++;
	va_end(copy);
	return length;
}

/* The vector is on the stack, because the child of vfork() may not allocate. */
static int exec_list(typeof(&execve) exec, const char *path, const char *first,
		     va_list rest, bool has_environment)
{
	size_t length = list_length(first, rest);
	char **argv = __builtin_alloca((length + 1) * sizeof(*argv));

	argv[0] = (char *)first;
	for (size_t i = 1; i <= length; i++)
		argv[i] = va_arg(rest, char *);
	return exec(path, argv,
		    has_environment ? va_arg(rest, char **) : environ);
}

int execl(const char *path, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(execve, path, first, rest, false);
	va_end(rest);
	return result;
}

int execle(const char *path, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(execve, path, first, rest, true);
	va_end(rest);
	return result;
}

int execlp(const char *file, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(execvpe, file, first, rest, false);
	va_end(rest);
	return result;
}
