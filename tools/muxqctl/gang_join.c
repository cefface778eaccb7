// SPDX-License-Identifier: MIT
/* Putting a cgroup in a gang, if this machine is set up as its job expects. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "args.h"
#include "cgroup.h"
#include "gang_join.h"

/* A transient gang can go between its making and our joining it. */
#define JOIN_ATTEMPTS 10

/* A launcher such as mpirun gathers the messages of all machines. */
static const char *node(void)
{
	static struct utsname names;

	uname(&names);
	return names.nodename;
}

void gang_check_clock(const char *gang)
{
	static unsigned int before;
	unsigned int now = muxq_clock_report(&(struct timex){});

	if (now == MUXQ_CLOCK_UNSYNCHRONISED && now != before)
		say("%s: the clock is not synchronised, so gang '%s' may run out of step with other machines",
		    node(), gang);
	before = now;
}

static void check_slots(const char *expected)
{
	uint64_t count, own_count = 0, own_us = 0;
	const char *length = expected;
	uint32_t us;

	if (!scan_number(&length, MUXQ_SLOTS_MAX, &count) || *length++ != 'x')
		usage_error("--slots takes COUNTxMS, such as 4x100, not '%s'",
			    expected);
	us = parse_ms("a slot", length, MUXQ_SLOT_MIN_US, MUXQ_SLOT_MAX_US);
	read_number(&own_count, SYSFS "/slots/count");
	read_number(&own_us, SYSFS "/slots/length_us");
	if (count != own_count || us != own_us)
		die("%s: the slots here are %" PRIu64 "x%.8g, not %s", node(),
		    own_count, own_us / 1e3, expected);
}

/* Ranks that disagreed would run in different slots, and not know. */
void gang_check(const struct gang_options *options)
{
	const char *name = options->name, *list;
	uint64_t count = 1, slot;
	struct cpus cpus;
	struct gang asked;

	gang_describe(options, &asked);
	if (options->slots)
		check_slots(options->slots);
	read_number(&count, SYSFS "/slots/count");
	if (options->slot && read_number(&slot, GANG_FILE, name, "slot") &&
	    asked.config.slot % count != slot)
		die("%s: gang '%s' has slot %" PRIu64 " already", node(), name,
		    slot);
	list = read_line(GANG_FILE, name, "cpus");
	if (options->cpus && list && cpus_parse(list, &cpus) &&
	    memcmp(&asked.cpus, &cpus, sizeof(cpus)))
		die("%s: gang '%s' has the CPUs %s already", node(), name,
		    list);
}

void gang_follow(const struct gang_options *options, const char *path,
		 unsigned int flags)
{
	int attempts = JOIN_ATTEMPTS, err;
	const char *name = options->name;
	struct gang gang;

	gang_describe(options, &gang);
	gang.config.flags = MUXQ_GANG_TRANSIENT;
	flags |= muxq_clock_report(&(struct timex){});
	while ((err = cgroup_follow(path, "", name, flags)) == ENOENT &&
	       attempts--) {
		if (geteuid())
			die("there is no gang '%s', and only an administrator may make one",
			    name);
		gang_set(&gang);
		/* Another rank may have been first. */
		gang_check(options);
	}
	if (err)
		cgroup_refused(path, "gang", name, err);
	gang_check_clock(name);
}

bool parse_membership(int argc, char **argv, const char *flag, bool in_order,
		      const char **group, struct gang_options *gang)
{
	const struct option options[] = {
		{ "group", required_argument, NULL, 'g' },
		{ flag, no_argument, NULL, 'f' },
		{ "gang", required_argument, NULL, 'G' },
		{ "slot", required_argument, NULL, 's' },
		{ "slots", required_argument, NULL, 'S' },
		{ "cpus", required_argument, NULL, 'C' },
		HELP_OPTION,
		{},
	};
	bool flagged = false;
	int option;

	while ((option = next_option(argc, argv, options, in_order)) != -1) {
		if (option == 'g')
			*group = optarg;
		else if (option == 'G')
			gang->name = optarg;
		else if (option == 's')
			gang->slot = optarg;
		else if (option == 'S')
			gang->slots = optarg;
		else if (option == 'C')
			gang->cpus = optarg;
		else
			flagged = true;
	}
	if (gang->name && *group)
		usage_error("--group and --gang do not go together");
	if (!gang->name && (gang->slot || gang->slots || gang->cpus))
		usage_error("--slot, --slots and --cpus go with --gang");
	if (gang->name)
		check_name("gang", gang->name);
	if (*group)
		check_name("group", *group);
	return flagged;
}
