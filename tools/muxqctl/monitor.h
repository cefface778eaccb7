/* SPDX-License-Identifier: MIT */
/*
 * What stats, top and sources share. A snapshot is the tree that "stats --json"
 * prints, and every other view is made from one or two of them.
 */
#ifndef MUXQCTL_MONITOR_H
#define MUXQCTL_MONITOR_H

#include <json-c/json.h>
#include <netinet/in.h>

#include "muxqctl.h"

/* figures.c */
struct figure {
	const char *name; /* its file, and its key */
	enum {
		GAUGE,
		COUNTER,
		WORDS
	} type;
	const char *help; /* NULL if it is no metric */
	const char *metric; /* if that cannot be made from the name */
};

struct section {
	const char *name; /* its key, and its directory below SYSFS */
	const char *prefix; /* of its metrics */
	const struct figure *figures; /* the last has no name */
	const char *label; /* if it is a list: the key that tells rows apart */
	const char *path; /* if it is elsewhere */
};

/* The last has no name. Queues are not among them. */
extern const struct section sections[];
/* A queue has those of the totals, and its own. */
extern const struct figure total_figures[], queue_figures[];

/* tree.c: a missing key reads as 0, "" or an empty list. */
#define for_each_row(row, list)                                           \
	for (size_t row##_index = 0; ((row) = row_at(list, row##_index)); \
	     row##_index++)

json_object *child(json_object *object, const char *key);
uint64_t number_at(json_object *object, const char *key);
const char *text_at(json_object *object, const char *key);
json_object *row_at(json_object *list, size_t index);
/* These return @value, which now belongs to the tree. */
json_object *put(json_object *object, const char *key, json_object *value);
json_object *put_row(json_object *list, json_object *value);
void put_number(json_object *object, const char *key, uint64_t value);
void put_text(json_object *object, const char *key, const char *text);
/* A number if @text is one. */
void put_value(json_object *object, const char *key, const char *text);
/* Call this before reading any name that will go into JSON or a metric. */
void use_utf8(void);
void print_json(json_object *tree, int flags);

/* units.c: text that lasts until the end of the statement that asks for it. */
struct brief {
	char text[24];
};

/* Each gives "-" for NAN. */
struct brief brief_count(double count);
struct brief brief_time(double ns);
struct brief brief_fixed(double value, int decimals);

/* queues.c */
/* The figures in a file of fdinfo, or NULL if it is no queue's. */
json_object *read_queue(const char *proc_dir, int fd);
void add_queues(json_object *list, const struct process *process);
/* Of the processes that we may trace, or only of @pid if that is not 0. */
json_object *list_queues(pid_t pid);
/* All that waits for a worker, in the event ring and behind it. */
uint64_t queue_backlog(json_object *queue);
struct brief oldest_claim(json_object *queue);

/* threads.c */
void add_threads(json_object *list, const struct process *process);

/* snapshot.c */
json_object *take_snapshot(bool with_threads);
/* Queues that exist, and are not in its list. */
uint64_t hidden_queues(json_object *snapshot);

/* delays.c: @now and @before have "delays", and @before may be NULL. */
uint64_t delay_samples(json_object *now, json_object *before);
/* The end of the bucket that holds it, or "-" with no samples. */
struct brief delay_percentile(json_object *now, json_object *before,
			      unsigned int permille);

/* prometheus.c */
void print_prometheus(json_object *snapshot);

/* address.c */
/* IPv4 addresses are mapped into IPv6. */
struct address {
	struct in6_addr host;
	uint16_t port;
};

struct address_pattern {
	struct address address;
	bool any_host, any_port;
};

struct address_pattern parse_pattern(const char *text);
/* Returns false if the source has no addresses. */
bool source_addresses(const struct muxq_source_info *info,
		      struct address *local, struct address *peer);
bool address_matches(const struct address *address,
		     const struct address_pattern *pattern);
/* Allocated, or NULL for an end that is not bound or connected. */
char *address_text(const struct address *address);

/* source_list.c */
struct source {
	struct muxq_source_info info;
	json_object *queue;
};

void print_sources(const struct source *sources, size_t count);
void print_sources_as_json(const struct source *sources, size_t count);

#endif /* MUXQCTL_MONITOR_H */
