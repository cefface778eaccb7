// SPDX-License-Identifier: MIT
/* muxqctl doctor: goes the way that muxq_open() does, and says where it ends. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor.h"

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

/* As libmuxq chooses its backend. */
static const char *outcome(int err)
{
	const char *backend = getenv("MUXQ_BACKEND") ?: "";

	if (!strcmp(backend, "epoll"))
		return "run on the epoll backend, because MUXQ_BACKEND says so";
	if (*backend && strcmp(backend, "kernel"))
		return "cannot open a queue, because MUXQ_BACKEND is neither kernel nor epoll";
	if (!err)
		return "use the module";
	if (*backend)
		return "cannot open a queue, because MUXQ_BACKEND rules out the epoll backend";
	if (err == EMFILE || err == ENOMEM)
		return "cannot open a queue";
	return "run on the epoll backend";
}

static int doctor_main(int argc, char **argv)
{
	static const struct option options[] = { HELP_OPTION, {} };
	int device, err = ENODEV;

	next_option(argc, argv, options, false);
	if (optind < argc)
		usage_error("it takes no arguments");

	if (check_module()) {
		device = check_device();
		if (device >= 0) {
			err = check_queue(device);
			close(device);
		}
		check_limits();
		check_rdma();
		check_unload();
	}
	printf("\nPrograms that you start here %s.\n", outcome(err));
	return !!err;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say why the module cannot be used, or cannot be unloaded",
	.help = "Usage: muxqctl doctor\n"
		"\n"
		"Checks the module, the device and the limits, and gives each problem with its\n"
		"cause and its fix. It also names what keeps the module from unloading. Run it\n"
		"as the service's user, and inside its container.\n"
		"\n"
		"The exit status is 0 if it could open a queue, and otherwise 1.\n",
	.run = doctor_main,
};
