// SPDX-License-Identifier: MIT
/* muxqctl group: the managed CPUs, the period and the groups. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "args.h"
#include "cpus.h"
#include "module.h"
#include "table.h"

struct request {
	const char *operand;
	const char *cores, *owner; /* NULL unless given */
};

static bool group_number(const char *group, const char *file, uint64_t *value)
{
	return read_number(value, SYSFS "/groups/%s/%s", group, file);
}

/* Returns their list, for messages. */
static const char *managed_cpus(struct cpus *cpus)
{
	const char *list = read_line(SYSFS "/cores/cpus");

	if (!list || !cpus_parse(list, cpus))
		die("cannot read " SYSFS "/cores/cpus");
	return *list ? list : "none";
}

/* Of all groups but @except, which may be NULL. */
static unsigned int entitled_cores(const char *except)
{
	char **names = names_in("groups");
	unsigned int total = 0;
	uint64_t cores;

	for (char **name = names; *name; name++)
		if (strcmp(*name, except ?: "") &&
		    group_number(*name, "entitlement", &cores))
			total += cores;
	free_names(names);
	return total;
}

static void set_cpus(const struct request *request)
{
	const char *list = request->operand;
	struct cpus cpus = {};
	struct muxq_cores_config config = {
		.cpus = (uintptr_t)cpus.set,
		.cpus_size = sizeof(cpus.set),
	};
	int err;

	if (strcmp(list, "none") && (!*list || !cpus_parse(list, &cpus)))
		usage_error(
			"'%s' is not 'none' or a list of CPUs below %d, such as 0-3,8",
			list, MUXQ_MAX_CPUS);
	err = configure(MUXQ_IOC_SET_CORES, &config);
	if (err == ENODEV)
		cpus_check_present(&cpus);
	if (err == ENOSPC)
		die("too few CPUs: %d would be managed, and the groups are entitled to %u",
		    cpus_count(&cpus), entitled_cores(NULL));
	if (err)
		die("cannot manage CPUs %s: %s", list, strerror(err));
}

static void set_period(const struct request *request)
{
	struct muxq_cores_config config = {
		.period_us = parse_ms("the period", request->operand,
				      MUXQ_PERIOD_MIN_US, MUXQ_PERIOD_MAX_US),
	};
	int err = configure(MUXQ_IOC_SET_CORES, &config);

	if (err)
		die("cannot set the period: %s", strerror(err));
}

static struct muxq_group_config group_named(const char *name)
{
	struct muxq_group_config config = {};

	check_name("group", name);
	memcpy(config.name, name, strlen(name));
	return config;
}

static void set_group(const struct request *request)
{
	struct muxq_group_config config = group_named(request->operand);
	uint64_t cores = 0, owner = geteuid();
	int err;

	group_number(config.name, "entitlement", &cores);
	group_number(config.name, "owner", &owner);
	if (request->cores &&
	    !parse_number(request->cores, MUXQ_MAX_CPUS, &cores))
		usage_error(
			"--cores takes a whole number from 0 to %d, not '%s'",
			MUXQ_MAX_CPUS, request->cores);
	config.entitlement = cores;
	config.owner = request->owner ? parse_user(request->owner) : owner;

	err = configure(MUXQ_IOC_SET_GROUP, &config);
	if (err == ENOSPC) {
		struct cpus cpus;
		const char *list = managed_cpus(&cpus);

		die("too few CPUs to entitle '%s' to %u: %d managed (%s), and other groups are entitled to %u",
		    config.name, config.entitlement, cpus_count(&cpus), list,
		    entitled_cores(config.name));
	}
	if (err == EMFILE)
		die("cannot make '%s': there are %d groups, which is the limit",
		    config.name, MUXQ_GROUPS_MAX);
	if (err)
		die("cannot set group '%s': %s", config.name, strerror(err));
}

static void remove_group(const struct request *request)
{
	struct muxq_group_config config = group_named(request->operand);
	uint64_t workers;
	int err;

	config.flags = MUXQ_GROUP_REMOVE;
	err = configure(MUXQ_IOC_SET_GROUP, &config);
	if (err == ENOENT)
		die("there is no group '%s'", config.name);
	if (err == EBUSY && group_number(config.name, "workers", &workers))
		die("group '%s' is in use (workers: %" PRIu64
		    "): end its programs first",
		    config.name, workers);
	if (err)
		die("cannot remove group '%s': %s", config.name, strerror(err));
}

static const struct column columns[] = {
	{ "GROUP", NULL, NAME },
	{ "OWNER", "owner", USER },
	{ "ENTITLED", "entitlement", COUNT },
	{ "WORKERS", "workers", COUNT },
	{ "DEMAND", "demand", COUNT },
	{ "CORES", "cores", COUNT },
	{ "OWN(s)", "entitled_ns", SECONDS },
	{ "BORROWED(s)", "borrowed_ns", SECONDS },
	{ "LENT(s)", "lent_ns", SECONDS },
	{ "EVICTIONS", "evictions", COUNT },
	{ "CPUS", "cpus", TEXT },
	{},
};

static void group_list(void)
{
	const char *list;
	struct cpus cpus;
	uint64_t period;

	list = managed_cpus(&cpus);
	if (!read_number(&period, SYSFS "/cores/period_us"))
		die(NO_MODULE);
	printf("Managed CPUs: %s (%d, of which %u entitled)\nPeriod: %g ms\n\n",
	       list, cpus_count(&cpus), entitled_cores(NULL), period / 1e3);
	print_table("groups", columns);
}

static const struct action {
	const char *name, *operand;
	void (*run)(const struct request *request);
} actions[] = {
	{ "cpus", "LIST", set_cpus },
	{ "period", "MS", set_period },
	{ "set", "NAME", set_group },
	{ "remove", "NAME", remove_group },
};

static const struct action *find_action(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(name, actions[i].name))
			return &actions[i];
	usage_error("'%s' is not cpus, period, set or remove", name);
}

static int group_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "cores", required_argument, NULL, 'c' },
		{ "owner", required_argument, NULL, 'o' },
		HELP_OPTION,
		{},
	};
	const struct action *action;
	struct request request = {};
	int option;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		if (option == 'c')
			request.cores = optarg;
		else
			request.owner = optarg;
	}
	action = optind < argc ? find_action(argv[optind]) : NULL;
	if ((request.cores || request.owner) &&
	    (!action || action->run != set_group))
		usage_error("--cores and --owner go with 'set'");
	if (!action) {
		need_module();
		group_list();
		return 0;
	}
	if (argc - optind != 2)
		usage_error("'%s' takes one %s", action->name, action->operand);
	request.operand = argv[optind + 1];
	action->run(&request);
	return 0;
}

const struct command group_command = {
	.name = "group",
	.summary =
		"Show or set the managed CPUs, and the groups that share them",
	.help = "Usage: muxqctl group\n"
		"       muxqctl group cpus LIST\n"
		"       muxqctl group period MS\n"
		"       muxqctl group set NAME [--cores N] [--owner USER]\n"
		"       muxqctl group remove NAME\n"
		"\n"
		"Shows the managed CPUs, the period and each group. An administrator may\n"
		"change them:\n"
		"\n"
		"  cpus     the CPUs that groups share, such as 0-3,8, or none\n"
		"  period   how often cores are shared out: 1 to 1000 ms, such as 2.5\n"
		"  set      make or change a group; what is not given stays as it is\n"
		"           --cores N     the cores it is entitled to; at first 0\n"
		"           --owner USER  who may run programs in it; at first you\n"
		"  remove   remove a group that no program uses\n",
	.run = group_main,
};
