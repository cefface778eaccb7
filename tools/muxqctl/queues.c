// SPDX-License-Identifier: MIT
/* A process's queues, from fdinfo, and what follows from their figures. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"
#include "queues.h"

struct search {
	const struct process *process;
	json_object *list;
	size_t first; /* of this process's rows */
};

static char *after(char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL :
						       text + strlen(prefix);
}

json_object *read_queue(const char *proc_dir, int fd)
{
	char *text = read_text("%s/fdinfo/%d", proc_dir, fd), *rest = text;
	json_object *queue = allocated(json_object_new_object());
	json_object *delays = allocated(json_object_new_object());
	char *line;

	while ((line = strsep(&rest, "\n"))) {
		char *key = after(strsep(&line, ":"), "muxq_");

		if (!key || !line)
			continue;
		line += strspn(line, "\t");
		if (after(key, "delays_"))
			put_value(delays, after(key, "delays_"), line);
		else
			put_value(queue, strcmp(key, "id") ? key : "queue",
				  line);
	}
	free(text);
	put(queue, "delays", delays);
	if (child(queue, "queue"))
		return queue;
	json_object_put(queue);
	return NULL;
}

/* The fd may be one that was inherited, or a duplicate. */
static bool is_new(const struct search *search, json_object *queue)
{
	json_object *row;

	for (size_t i = search->first; (row = row_at(search->list, i)); i++)
		if (number_at(row, "queue") == number_at(queue, "queue"))
			return false;
	return (pid_t)number_at(queue, "pid") == search->process->pid;
}

static bool add_queue(int fd, void *arg)
{
	const struct search *search = arg;
	const struct process *process = search->process;
	json_object *queue = read_queue(process->dir, fd);

	if (!queue || !is_new(search, queue)) {
		json_object_put(queue);
		return true;
	}
	put_text(queue, "process", process->name);
	put_number(queue, "uid", process->uid);
	put_number(queue, "fd", fd);
	put_row(search->list, queue);
	/* A server's queues come early, and a million sockets may follow. */
	return !row_at(search->list, search->first + process->queues - 1);
}

void add_queues(const struct process *process, void *list)
{
	struct search search = { process, list,
				 json_object_array_length(list) };

	if (process->queues)
		each_module_fd(process, add_queue, &search);
}

json_object *list_queues(pid_t pid)
{
	json_object *list = allocated(json_object_new_array());

	each_process(pid, add_queues, list);
	return list;
}

uint64_t queue_backlog(json_object *queue)
{
	return number_at(queue, "depth") + number_at(queue, "unclaimed");
}

struct brief oldest_claim(json_object *queue)
{
	double ns = number_at(queue, "oldest_claim_ms") * 1e6;

	return brief_time(number_at(queue, "claimed") ? ns : NAN);
}

static uint64_t samples_in(const char *bucket, json_object *now,
			   json_object *before)
{
	uint64_t last = number_at(child(now, "delays"), bucket);
	uint64_t first = number_at(child(before, "delays"), bucket);

	return last > first ? last - first : 0;
}

uint64_t delay_samples(json_object *now, json_object *before)
{
	json_object_iter bucket;
	uint64_t sum = 0;

	json_object_object_foreachC(child(now, "delays"), bucket)
		sum += samples_in(bucket.key, now, before);
	return sum;
}

struct brief delay_percentile(json_object *now, json_object *before,
			      unsigned int permille)
{
	uint64_t all = delay_samples(now, before), sum = 0, end_us = 0, us;
	struct brief brief = { "-" };
	json_object_iter bucket;

	if (!all)
		return brief;
	json_object_object_foreachC(child(now, "delays"), bucket) {
		if (!parse_number(bucket.key, UINT64_MAX, &us))
			break;
		end_us = us;
		sum += samples_in(bucket.key, now, before);
		if (sum * 1000 >= all * permille)
			return brief_time(end_us * 1e3);
	}
	snprintf(brief.text, sizeof(brief.text), ">%.20s",
		 brief_time(end_us * 1e3).text);
	return brief;
}
