/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_QUEUES_H
#define MUXQCTL_QUEUES_H

#include "process.h"
#include "tree.h"
#include "units.h"

/* The figures in a file of fdinfo, or NULL if it is no queue's. */
json_object *read_queue(const char *proc_dir, int fd);
void add_queues(const struct process *process, void *list);
/* Of the processes that we may trace, or only of @pid if that is not 0. */
json_object *list_queues(pid_t pid);
/* All that waits for a worker, in the event ring and behind it. */
uint64_t queue_backlog(json_object *queue);
struct brief oldest_claim(json_object *queue);

/* For a queue or the totals: @now and @before have "delays", and @before may be NULL. */
uint64_t delay_samples(json_object *now, json_object *before);
/* The end of the bucket that holds it, or "-" with no samples. */
struct brief delay_percentile(json_object *now, json_object *before,
			      unsigned int permille);

#endif
