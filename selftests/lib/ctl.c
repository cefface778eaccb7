// SPDX-License-Identifier: MIT
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctl.h"
#include "helpers.h"

/* By its fd, since the path may be closed to @user. */
static void start(uid_t user, char *words)
{
	int program = open(MUXQCTL, O_RDONLY | O_CLOEXEC);
	char *argv[16] = { "muxqctl" };

	for (int i = 1; words && i < 15; i++)
		argv[i] = strsep(&words, " ");
	become_user(user);
	must(!fexecve(program, argv, environ));
}

const char *muxqctl_as(uid_t user, int status, const char *format, ...)
{
	static char *output;
	static size_t size;
	char words[256];
	va_list args;
	int ends[2], got;
	FILE *from;
	pid_t pid;

	va_start(args, format);
	vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	must(!pipe2(ends, O_CLOEXEC));
	pid = fork();
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		start(user, words);
	}
	close(ends[1]);
	from = fdopen(ends[0], "r");
	must(getdelim(&output, &size, '\0', from) > 0);
	fclose(from);

	got = reap(pid);
	if (got != status)
		fprintf(stderr, "# status %d after: %s\n", got, output);
	must(got == status);
	return output;
}

bool says(const char *text, const char *format, ...)
{
	char pattern[512];
	regex_t compiled;
	va_list args;
	bool found;

	va_start(args, format);
	vsnprintf(pattern, sizeof(pattern), format, args);
	va_end(args);
	must(!regcomp(&compiled, pattern,
		      REG_EXTENDED | REG_NEWLINE | REG_NOSUB));
	found = !regexec(&compiled, text, 0, NULL, 0);
	regfree(&compiled);
	if (!found)
		fprintf(stderr, "# expected '%s' in: %s\n", pattern, text);
	return found;
}
