// SPDX-License-Identifier: MIT
/* All figures at about one moment. */
#include <stdlib.h>
#include <string.h>

#include "monitor.h"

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

static void add_process(const struct process *process, void *snapshot)
{
	add_queues(child(snapshot, "queues"), process);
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
