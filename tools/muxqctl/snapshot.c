// SPDX-License-Identifier: MIT
/* All figures at about one moment. */
#include <stdlib.h>
#include <string.h>

#include "figures.h"
#include "module.h"
#include "queues.h"
#include "snapshot.h"

/* In /proc/PID/stat, counting from the state. */
#define PROCESSOR_FIELD 36

/* Returns false if the directory is not there, or went meanwhile. */
static bool put_figures(json_object *object, const char *dir,
			const struct figure *figures)
{
	for (const struct figure *figure = figures; figure->name; figure++) {
		char *text = read_line("%s/%s", dir, figure->name);

		if (!text)
			return false;
		if (figure->type == WORDS)
			put_text(object, figure->name, text);
		else
			put_value(object, figure->name, text);
		free(text);
	}
	return true;
}

static void put_list(json_object *snapshot, const struct section *section)
{
	json_object *list =
		put(snapshot, section->name, json_object_new_array());
	char **names = names_in(section->name);

	for (char **name = names; *name; name++) {
		char *dir = format_text(SYSFS "/%s/%s", section->name, *name);
		json_object *row = allocated(json_object_new_object());

		/* A group that is called 7 has a name all the same. */
		if (strcmp(section->label, "cpu"))
			put_text(row, section->label, *name);
		else
			put_value(row, section->label, *name);
		if (put_figures(row, dir, section->figures))
			put_row(list, row);
		else
			json_object_put(row);
		free(dir);
	}
	free_names(names);
}

static void put_directory(json_object *snapshot, const struct section *section)
{
	json_object *object =
		put(snapshot, section->name, json_object_new_object());
	char *dir = format_text(SYSFS "/%s", section->name);

	if (!put_figures(object, section->path ?: dir, section->figures))
		json_object_object_del(snapshot, section->name);
	free(dir);
}

static void put_delays(json_object *totals)
{
	json_object *delays = put(totals, "delays", json_object_new_object());
	char **names = names_in("delays");
	uint64_t count;

	for (char **name = names; *name; name++)
		if (read_number(&count, SYSFS "/delays/%s", *name))
			put_number(delays, *name, count);
	free_names(names);
}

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

/* Any thread may be a worker, since a claim takes no system call. */
static void add_threads(json_object *list, const struct process *process)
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

static void add_process(const struct process *process, void *snapshot)
{
	add_queues(process, child(snapshot, "queues"));
	if (process->mappings && child(snapshot, "threads"))
		add_threads(child(snapshot, "threads"), process);
}

json_object *take_snapshot(bool with_threads)
{
	json_object *snapshot = allocated(json_object_new_object());

	need_module();
	/* Queues first: reading one adds its latest delays to the totals. */
	put(snapshot, "queues", json_object_new_array());
	if (with_threads)
		put(snapshot, "threads", json_object_new_array());
	each_process(0, add_process, snapshot);

	for (const struct section *section = sections; section->name; section++)
		if (section->label)
			put_list(snapshot, section);
		else
			put_directory(snapshot, section);
	if (!child(snapshot, "totals"))
		die(NO_MODULE);
	put_delays(child(snapshot, "totals"));
	return snapshot;
}

uint64_t hidden_queues(json_object *snapshot)
{
	uint64_t all = number_at(child(snapshot, "totals"), "queues");
	uint64_t seen = json_object_array_length(child(snapshot, "queues"));

	return all > seen ? all - seen : 0;
}
