// SPDX-License-Identifier: MIT
/* muxqctl doctor: takes the steps of muxq_open(), and says which one fails. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "args.h"
#include "doctor_checks.h"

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
