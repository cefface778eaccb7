// SPDX-License-Identifier: MIT
/* A process's threads. Any may be a worker, since a claim takes no system call. */
#include <stdlib.h>
#include <string.h>

#include "monitor.h"

/* In /proc/PID/stat, counting from the state. */
#define PROCESSOR_FIELD 36

static const char *state_of(const char *dir, char letter)
{
	char *where;
	bool waits;

	if (letter == 'R')
		return "running";
	if (letter == 'T' || letter == 't')
		return "stopped";
	where = read_text("%s/wchan", dir);
	waits = where && !strncmp(where, "muxq_", strlen("muxq_"));
	free(where);
	return waits ? "waiting" : "blocked";
}

/* A name may hold anything, so it ends at the last bracket. */
static bool put_stat(json_object *thread, const char *dir, char *stat)
{
	char *start = strchr(stat, '('), *fields = strrchr(stat, ')'), *name;

	if (!start || !fields || !fields[1] || strchr("ZX", fields[2]))
		return false;
	*fields = '\0';
	fields += strlen(") ");
	name = printable(start + 1);
	put_text(thread, "name", name);
	free(name);
	put_text(thread, "state", state_of(dir, *fields));

	for (int i = 0; i < PROCESSOR_FIELD; i++)
		strsep(&fields, " ");
	put_value(thread, "cpu", strsep(&fields, " ") ?: "-");
	return true;
}

/* A kernel without CONFIG_SCHED_INFO has none. */
static void put_schedstat(json_object *thread, const char *dir)
{
	static const char *const keys[] = { "run_ns", "ready_ns", "runs" };
	char *text = read_text("%s/schedstat", dir), *rest = text;

	for (size_t i = 0; rest && i < ARRAY_SIZE(keys); i++)
		put_value(thread, keys[i], strsep(&rest, " "));
	free(text);
}

static void add_thread(json_object *list, pid_t pid, pid_t tid)
{
	char *dir = format_text("/proc/%d/task/%d", pid, tid);
	json_object *thread = allocated(json_object_new_object());
	char *stat = read_text("%s/stat", dir);

	if (stat && put_stat(thread, dir, stat)) {
		put_number(thread, "tid", tid);
		put_number(thread, "pid", pid);
		put_schedstat(thread, dir);
		put_row(list, thread);
	} else {
		json_object_put(thread);
	}
	free(stat);
	free(dir);
}

void add_threads(json_object *list, const struct process *process)
{
	char *path = format_text("/proc/%d/task", process->pid);
	DIR *threads = opendir(path);
	pid_t tid;

	while ((tid = next_number(threads)) >= 0)
		add_thread(list, process->pid, tid);
	if (threads)
		closedir(threads);
	free(path);
}
