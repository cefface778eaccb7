// SPDX-License-Identifier: MIT
/* muxqctl sources: who holds a connection, and for how long. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "monitor.h"

struct search {
	pid_t pid; /* or 0 */
	bool all, json;
	const char *address; /* or NULL */
	struct address_pattern pattern;

	struct source *found;
	size_t count;
};

static bool is_wanted(const struct search *search,
		      const struct muxq_source_info *info)
{
	struct address local, peer;

	if (!search->address)
		return search->all || info->state != MUXQ_SOURCE_IDLE;
	return source_addresses(info, &local, &peer) &&
	       (address_matches(&local, &search->pattern) ||
		address_matches(&peer, &search->pattern));
}

/* The kernel lets us have the fd only if we may trace the process. */
static int borrow_fd(json_object *queue)
{
	int process =
		syscall(SYS_pidfd_open, (pid_t)number_at(queue, "pid"), 0);
	json_object *borrowed;
	bool same;
	int fd;

	if (process < 0)
		return -errno;
	fd = syscall(SYS_pidfd_getfd, process, (int)number_at(queue, "fd"), 0);
	if (fd < 0)
		fd = -errno;
	close(process);
	if (fd < 0)
		return fd;

	/* Either number may have been used again since we read it. */
	borrowed = read_queue("/proc/self", fd);
	same = number_at(borrowed, "queue") == number_at(queue, "queue");
	json_object_put(borrowed);
	if (same)
		return fd;
	close(fd);
	return -EBADF;
}

/* Returns 0 or a negative errno. */
static int search_queue(struct search *search, json_object *queue)
{
	static struct muxq_source_info infos[MUXQ_LIST_MAX];
	struct muxq_listing listing = {
		.infos = (uintptr_t)infos,
		.max = ARRAY_SIZE(infos),
	};
	int count, fd = borrow_fd(queue);

	if (fd < 0)
		return fd;
	while ((count = ioctl(fd, MUXQ_IOC_LIST, &listing)) > 0) {
		for (int i = 0; i < count; i++) {
			if (!is_wanted(search, &infos[i]))
				continue;
			search->found = make_room(search->found, search->count,
						  sizeof(*search->found));
			search->found[search->count++] =
				(struct source){ infos[i], queue };
		}
		listing.first = (uint32_t)infos[count - 1].source + 1;
	}
	if (count)
		count = -errno;
	close(fd);
	return count;
}

static bool still_exists(json_object *queue)
{
	json_object *queues = list_queues(number_at(queue, "pid")), *row;
	bool found = false;

	for_each_row(row, queues)
		found |= number_at(row, "queue") == number_at(queue, "queue");
	json_object_put(queues);
	return found;
}

/* Returns whether all could be read. One that closes meanwhile is no failure. */
static bool search_queues(struct search *search, json_object *queues)
{
	bool complete = true;
	json_object *queue;

	for_each_row(queue, queues) {
		int err = -search_queue(search, queue);

		if (!err || !still_exists(queue))
			continue;
		say("cannot read queue %s of process %s: %s%s",
		    text_at(queue, "queue"), text_at(queue, "pid"),
		    strerror(err),
		    err == EPERM ?
			    "; that takes the right to attach a debugger, such as CAP_SYS_PTRACE" :
			    "");
		complete = false;
	}
	return complete;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_sources(const void *left, const void *right)
{
	const struct source *a = left, *b = right;
	uint32_t a_index = a->info.source, b_index = b->info.source;

	if (a->info.state != b->info.state)
		return COMPARE(b->info.state, a->info.state);
	if (a->info.age_ms != b->info.age_ms)
		return COMPARE(b->info.age_ms, a->info.age_ms);
	if (a->queue != b->queue)
		return COMPARE(number_at(a->queue, "queue"),
			       number_at(b->queue, "queue"));
	return COMPARE(a_index, b_index);
}

static void check_process(pid_t pid)
{
	char *path = format_text("/proc/%d/maps", pid);
	FILE *maps = fopen(path, "re");

	if (!maps && errno == ENOENT)
		die("there is no process %d", pid);
	if (!maps)
		die("you may not trace process %d", pid);
	fclose(maps);
	free(path);
}

static void mention_hidden(json_object *queues)
{
	uint64_t all, seen = json_object_array_length(queues);

	if (read_number(&all, SYSFS "/queues") && all > seen)
		say("queues of processes that you cannot see or trace: %" PRIu64,
		    all - seen);
}

static void parse_arguments(int argc, char **argv, struct search *search)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "pid", required_argument, NULL, 'p' },
		{ "json", no_argument, NULL, 'j' },
		HELP_OPTION,
		{},
	};
	uint64_t pid = 0;
	int option;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		if (option == 'a')
			search->all = true;
		else if (option == 'j')
			search->json = true;
		else if (!parse_number(optarg, INT_MAX, &pid) || !pid)
			usage_error("--pid takes a process ID, not '%s'",
				    optarg);
	}
	search->pid = pid;
	if (argc - optind > 1)
		usage_error("give one ADDRESS at most");
	search->address = argv[optind];
	if (search->address)
		search->pattern = parse_pattern(search->address);
}

static int sources_main(int argc, char **argv)
{
	struct search search = {};
	json_object *queues;
	bool complete;

	parse_arguments(argc, argv, &search);
	need_module();
	if (search.json)
		use_utf8();
	if (search.pid)
		check_process(search.pid);
	queues = list_queues(search.pid);
	if (!search.pid)
		mention_hidden(queues);
	complete = search_queues(&search, queues);

	if (search.count)
		qsort(search.found, search.count, sizeof(*search.found),
		      compare_sources);
	if (search.json)
		print_sources_as_json(search.found, search.count);
	else if (search.count)
		print_sources(search.found, search.count);
	else if (!search.address)
		puts(search.all ?
			     "No sources were found." :
			     "No claimed or waiting sources were found. --all lists the idle ones.");
	if (search.address && !search.count)
		die("no source was found with the address %s", search.address);

	free(search.found);
	json_object_put(queues);
	return !complete;
}

const struct command sources_command = {
	.name = "sources",
	.summary = "Say who holds a connection, and for how long",
	.help = "Usage: muxqctl sources [--all] [--pid PID] [--json] [ADDRESS]\n"
		"\n"
		"Lists the sources that are claimed or wait for a worker, the oldest claim\n"
		"first, in the processes that you may trace. \"claimed+\" means that more has\n"
		"arrived since the claim, and \"unfinished\" that an engine has delivered messages\n"
		"that no worker has finished.\n"
		"\n"
		"  --all       list idle sources too\n"
		"  --pid PID   only those of this process\n"
		"  --json      print JSON\n"
		"  ADDRESS     only sockets with this at either end, idle ones too: such as\n"
		"              192.0.2.7, 192.0.2.7:5000, :5000 or [2001:db8::7]:5000\n",
	.run = sources_main,
};
