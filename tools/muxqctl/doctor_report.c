// SPDX-License-Identifier: MIT
/* How the checks of muxqctl doctor ask and answer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "doctor_report.h"

static void print_line(const char *check, const char *verdict,
		       const char *format, va_list args)
{
	char *raw = vformat_text(format, args), *text = printable(raw);

	printf("%-7s %-8s %s\n", check, verdict, text);
	free(text);
	free(raw);
}

void report(const char *check, enum verdict verdict, const char *format, ...)
{
	static const char *const words[] = {
		[FINE] = "ok", [NOTE] = "note", [PROBLEM] = "PROBLEM"
	};
	va_list args;

	va_start(args, format);
	print_line(check, words[verdict], format, args);
	va_end(args);
}

void detail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line("", "", format, args);
	va_end(args);
}

static bool is_file(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode);
}

/* The marks of Docker, Podman, systemd-nspawn and LXC, and Kubernetes. */
bool in_container(void)
{
	return is_file("/.dockerenv") || is_file("/run/.containerenv") ||
	       is_file("/run/systemd/container") || getenv("container") ||
	       getenv("KUBERNETES_SERVICE_HOST");
}

char *output_of(const char *command)
{
	FILE *output = popen(command, "re");
	char *line = NULL;
	size_t size;

	if (!output)
		return NULL;
	if (getline(&line, &size, output) > 1) {
		line[strcspn(line, "\n")] = '\0';
	} else {
		free(line);
		line = NULL;
	}
	pclose(output);
	return line;
}
