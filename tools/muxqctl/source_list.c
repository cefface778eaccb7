// SPDX-License-Identifier: MIT
/* What muxqctl sources prints. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "monitor.h"

/* The parts of a source that need putting into words. NULL where it has none. */
struct words {
	const char *state;
	char *handle, *kind, *local, *peer;
};

static const char *state_name(unsigned int state)
{
	static const char *const names[] = {
		[MUXQ_SOURCE_IDLE] = "idle",
		[MUXQ_SOURCE_BACKLOG] = "backlog",
		[MUXQ_SOURCE_QUEUED] = "queued",
		[MUXQ_SOURCE_CLAIMED] = "claimed",
		[MUXQ_SOURCE_UNFINISHED] = "unfinished",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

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
	struct words words = {
		.state = state_name(info->state),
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

void print_sources(const struct source *sources, size_t count)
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
void print_sources_as_json(const struct source *sources, size_t count)
{
	putchar('[');
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ",\n" : "\n", stdout);
		print_object(&sources[i]);
	}
	puts(count ? "\n]" : "]");
}
