// SPDX-License-Identifier: MIT
/* muxqctl gang: the slots, and the gangs that alternate in them. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "args.h"
#include "gang.h"
#include "table.h"

static uint32_t parse_slot(const char *text)
{
	uint64_t slot;

	if (!parse_number(text, MUXQ_SLOT_BY_NAME - 1, &slot))
		usage_error(
			"--slot takes a whole number from 0 to %u, not '%s'",
			MUXQ_SLOT_BY_NAME - 1, text);
	return slot;
}

void gang_describe(const struct gang_options *options, struct gang *gang)
{
	uint64_t slot = MUXQ_SLOT_BY_NAME, owner = geteuid();
	const char *name = options->name, *list;

	check_name("gang", name);
	read_number(&slot, GANG_FILE, name, "given_slot");
	read_number(&owner, GANG_FILE, name, "owner");
	list = options->cpus ?: read_line(GANG_FILE, name, "cpus");

	gang->config = (struct muxq_gang_config){
		.slot = options->slot ? parse_slot(options->slot) : slot,
		.owner = options->owner ? parse_user(options->owner) : owner,
	};
	memcpy(gang->config.name, name, strlen(name));
	if (list) {
		cpus_parse_given(list, &gang->cpus);
		gang->config.cpus = (uintptr_t)gang->cpus.set;
		gang->config.cpus_size = sizeof(gang->cpus.set);
	}
}

void gang_set(const struct gang *gang)
{
	const char *name = gang->config.name;
	int err = configure(MUXQ_IOC_SET_GANG, &gang->config);

	if (err == ENODEV)
		cpus_check_present(&gang->cpus);
	if (err == EMFILE)
		die("cannot make '%s': there are %d gangs, which is the limit",
		    name, MUXQ_GANGS_MAX);
	if (err == ENOENT)
		die("there is no gang '%s'", name);
	if (err == EBUSY)
		die("gang '%s' is in use: end its programs first", name);
	if (err && err != EEXIST)
		die("cannot set gang '%s': %s", name, strerror(err));
}

static void set_slots(const char *count, const char *length)
{
	struct muxq_slots_config config = {};
	uint64_t slots;
	int err;

	if (!parse_number(count, MUXQ_SLOTS_MAX, &slots) || !slots)
		usage_error("there can be from 1 to %d slots, not '%s'",
			    MUXQ_SLOTS_MAX, count);
	config.count = slots;
	config.length_us =
		parse_ms("a slot", length, MUXQ_SLOT_MIN_US, MUXQ_SLOT_MAX_US);
	err = configure(MUXQ_IOC_SET_SLOTS, &config);
	if (err)
		die("cannot set the slots: %s", strerror(err));
}

static const struct column columns[] = {
	{ "GANG", NULL, NAME },		 { "OWNER", "owner", USER },
	{ "SLOT", "slot", COUNT },	 { "STATE", "state", TEXT },
	{ "MEMBERS", "members", COUNT }, { "TURNS", "turns", COUNT },
	{ "RUN(s)", "run_ns", SECONDS }, { "SAVED", "saved", COUNT },
	{ "CPUS", "cpus", TEXT },	 {},
};

static uint64_t slots_figure(const char *file)
{
	uint64_t value;

	if (!read_number(&value, SYSFS "/slots/%s", file))
		die(NO_MODULE);
	return value;
}

static void show_clock(void)
{
	struct timex clock;
	unsigned int state = muxq_clock_report(&clock);

	if (!state)
		printf("Clock: unknown (%m)");
	else if (state == MUXQ_CLOCK_UNSYNCHRONISED)
		printf("Clock: not synchronised");
	else
		printf("Clock: synchronised, to about %ld us", clock.esterror);
	printf("; steps noticed: %" PRIu64 "\n", slots_figure("clock_steps"));
}

static void gang_list(void)
{
	uint64_t switches = slots_figure("switches");

	printf("Slots: %" PRIu64 " of %g ms\n", slots_figure("count"),
	       slots_figure("length_us") / 1e3);
	show_clock();
	printf("Switches: %" PRIu64, switches);
	if (switches)
		printf(", taking %.0f us on average and %.0f us at most",
		       slots_figure("switch_ns") / 1e3 / switches,
		       slots_figure("longest_switch_ns") / 1e3);
	puts("\n");
	print_table("gangs", columns);
}

static int gang_main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "slot", required_argument, NULL, 's' },
		{ "cpus", required_argument, NULL, 'c' },
		{ "owner", required_argument, NULL, 'o' },
		HELP_OPTION,
		{},
	};
	struct gang_options options = {};
	const char *action;
	struct gang gang;
	int option;

	while ((option = next_option(argc, argv, known, false)) != -1) {
		if (option == 's')
			options.slot = optarg;
		else if (option == 'c')
			options.cpus = optarg;
		else
			options.owner = optarg;
	}
	argc -= optind;
	argv += optind;
	action = argc ? argv[0] : "";
	if ((options.slot || options.cpus || options.owner) &&
	    strcmp(action, "set"))
		usage_error("--slot, --cpus and --owner go with 'set'");

	if (!argc) {
		gang_list();
	} else if (!strcmp(action, "slots")) {
		if (argc != 3)
			usage_error("'slots' takes a COUNT and a length in MS");
		set_slots(argv[1], argv[2]);
	} else if (!strcmp(action, "set") || !strcmp(action, "remove")) {
		if (argc != 2)
			usage_error("'%s' takes one NAME", action);
		options.name = argv[1];
		gang_describe(&options, &gang);
		gang.config.flags = strcmp(action, "set") ? MUXQ_GANG_REMOVE :
							    0;
		gang_set(&gang);
	} else {
		usage_error("'%s' is not slots, set or remove", action);
	}
	return 0;
}

const struct command gang_command = {
	.name = "gang",
	.summary = "Show or set the time slots, and the gangs that share them",
	.help = "Usage: muxqctl gang\n"
		"       muxqctl gang slots COUNT MS\n"
		"       muxqctl gang set NAME [--slot N] [--cpus LIST] [--owner USER]\n"
		"       muxqctl gang remove NAME\n"
		"\n"
		"Shows the slots, the clock and each gang. An administrator may change them,\n"
		"and must do so alike on every machine:\n"
		"\n"
		"  slots    how many make a cycle, and the length of each: 1 to 60000 ms\n"
		"  set      make or change a gang; what is not given stays as it is\n"
		"           --slot N      its slot, modulo their count; at first by its name\n"
		"           --cpus LIST   the CPUs that it runs on; at first all\n"
		"           --owner USER  who may run programs in it; at first you\n"
		"  remove   remove a gang that no program uses\n",
	.run = gang_main,
};
