// SPDX-License-Identifier: MIT
/* muxqctl sources: who holds a connection, and for how long. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "address.h"
#include "args.h"
#include "grid.h"
#include "module.h"
#include "queues.h"

struct source {
	struct muxq_source_info info;
	json_object *queue;
};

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

/* The parts of a source that need putting into words. NULL where it has none. */
struct words {
	const char *state;
	char *handle, *kind, *local, *peer;
};

static char *kind_name(const struct muxq_source_info *info)
{
	const char *start = info->kind + (info->kind[0] == '[');
	char name[sizeof(info->kind)];

	if (info->flags & MUXQ_INFO_CLOSED)
		return format_text("closed");
	/* An attached source that no engine has. */
	if (info->fd < 0 && !*start)
		return format_text("detached");
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(start, "]"), start);
	return printable(name);
}

static struct words words_for(const struct muxq_source_info *info)
{
	static const char *const states[] = {
		[MUXQ_SOURCE_IDLE] = "idle",
		[MUXQ_SOURCE_BACKLOG] = "backlog",
		[MUXQ_SOURCE_QUEUED] = "queued",
		[MUXQ_SOURCE_CLAIMED] = "claimed",
		[MUXQ_SOURCE_UNFINISHED] = "unfinished",
	};
	struct words words = {
		.state = info->state < ARRAY_SIZE(states) ?
				 states[info->state] :
				 "unknown",
		.handle = format_text("%#llx", info->source),
		.kind = kind_name(info),
	};
	struct address local, peer;

	if (source_addresses(info, &local, &peer)) {
		words.local = address_text(&local);
		words.peer = address_text(&peer);
	}
	return words;
}

static void free_words(struct words *words)
{
	free(words->handle);
	free(words->kind);
	free(words->local);
	free(words->peer);
}

static void add_row(struct grid *grid, const struct source *source)
{
	const struct muxq_source_info *info = &source->info;
	bool idle = info->state == MUXQ_SOURCE_IDLE;
	struct words words = words_for(info);

	grid_add(grid, 0, "%s\t%s\t%s\t%s\t%s\t%s%s\t%s\t%s\t%s\t%s",
		 text_at(source->queue, "pid"), text_at(source->queue, "queue"),
		 words.handle,
		 brief_fixed(info->fd < 0 ? NAN : (double)info->fd, 0).text,
		 words.kind, words.state,
		 info->flags & MUXQ_INFO_WOKEN ? "+" : "",
		 brief_time(idle ? NAN : info->age_ms * 1e6).text,
		 words.local ?: "-", words.peer ?: "-",
		 text_at(source->queue, "process"));
	free_words(&words);
}

static void print_sources(const struct source *sources, size_t count)
{
	struct grid grid = grid_start(
		"PID\tQUEUE\tSOURCE\tFD\tKIND\tSTATE\tAGE\tLOCAL\tPEER\tPROCESS",
		">>>><<><<<", 1);

	for (size_t i = 0; i < count; i++)
		add_row(&grid, &sources[i]);
	grid_print(&grid);
	grid_free(&grid);
}

static void print_object(const struct source *source)
{
	static const char *const inherited[] = { "pid", "process", "queue" };
	json_object *object = allocated(json_object_new_object());
	const struct muxq_source_info *info = &source->info;
	struct words words = words_for(info);

	for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
		put(object, inherited[i],
		    json_object_get(child(source->queue, inherited[i])));
	put_text(object, "source", words.handle);
	put_text(object, "kind", words.kind);
	put_text(object, "state", words.state);
	put(object, "woken",
	    json_object_new_boolean(info->flags & MUXQ_INFO_WOKEN));
	if (info->flags & MUXQ_INFO_ATTACHED)
		put_number(object, "unfinished", info->unfinished);
	if (info->state != MUXQ_SOURCE_IDLE)
		put_number(object, "age_ms", info->age_ms);
	if (info->fd >= 0) {
		put_number(object, "fd", info->fd);
		put_number(object, "inode", info->inode);
	}
	if (words.local)
		put_text(object, "local", words.local);
	if (words.peer)
		put_text(object, "peer", words.peer);

	print_json(object, JSON_C_TO_STRING_PLAIN);
	json_object_put(object);
	free_words(&words);
}

/* One at a time, because a tree of a million would take gigabytes. */
static void print_sources_as_json(const struct source *sources, size_t count)
{
	putchar('[');
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ",\n" : "\n", stdout);
		print_object(&sources[i]);
	}
	puts(count ? "\n]" : "]");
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
	uint64_t all, seen;
	bool complete;

	parse_arguments(argc, argv, &search);
	need_module();
	if (search.json)
		use_utf8();
	if (search.pid)
		check_process(search.pid);
	queues = list_queues(search.pid);
	seen = json_object_array_length(queues);
	if (!search.pid && read_number(&all, SYSFS "/queues") && all > seen)
		say("queues of processes that you cannot see or trace: %" PRIu64,
		    all - seen);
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
