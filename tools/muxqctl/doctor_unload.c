// SPDX-License-Identifier: MIT
/* What keeps the module from unloading. */
#include <stdlib.h>
#include <unistd.h>

#include "args.h"
#include "doctor_checks.h"
#include "doctor_report.h"
#include "process.h"

#define MODULE "/sys/module/muxq"

struct fds {
	unsigned int count;
	int first;
};

static bool count_fd(int fd, void *arg)
{
	struct fds *fds = arg;

	if (!fds->count++)
		fds->first = fd;
	return true;
}

static void name_process(const struct process *process, void *found)
{
	struct fds fds = {};
	char *user, *what;

	each_module_fd(process, count_fd, &fds);
	if (fds.count > 1)
		what = format_text("fd %d and %u more open", fds.first,
				   fds.count - 1);
	else if (fds.count)
		what = format_text("fd %d open", fds.first);
	else if (process->mappings)
		what = format_text("only a mapping left");
	else
		return;

	user = user_name(process->uid);
	detail("Process %d (%s) of %s has %s.", process->pid, process->name,
	       user, what);
	*(bool *)found = true;
	free(user);
	free(what);
}

static bool name_modules(void)
{
	DIR *holders = opendir(MODULE "/holders");
	struct dirent *entry;
	bool found = false;

	while (holders && (entry = readdir(holders))) {
		if (entry->d_name[0] == '.')
			continue;
		detail("The module %s uses it: run 'rmmod %s' first.",
		       entry->d_name, entry->d_name);
		found = true;
	}
	if (holders)
		closedir(holders);
	return found;
}

void check_unload(void)
{
	char *text = read_text(MODULE "/refcnt");
	bool modules, processes = false;
	uint64_t references;
	bool known = text && parse_number(text, UINT64_MAX, &references);

	free(text);
	if (!known)
		return;
	if (!references) {
		report("unload", FINE, "nothing holds the module");
		return;
	}

	report("unload", NOTE,
	       "rmmod would be refused, because the module is in use");
	modules = name_modules();
	each_process(0, name_process, &processes);
	if (processes)
		detail("Fix: To unload it, end these processes first.");
	if (geteuid() || in_container())
		detail("Only root on the host sees every process.");
	else if (!modules && !processes)
		detail("No process has it. An fd may be on its way through a UNIX socket, or a zero-copy send unacknowledged.");
}
