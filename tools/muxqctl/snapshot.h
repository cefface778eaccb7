/* SPDX-License-Identifier: MIT */
/* A snapshot is the tree that "stats --json" prints. Other views come from one or two. */
#ifndef MUXQCTL_SNAPSHOT_H
#define MUXQCTL_SNAPSHOT_H

#include "tree.h"

json_object *take_snapshot(bool with_threads);
/* Queues that exist, and are not in its list. */
uint64_t hidden_queues(json_object *snapshot);

#endif
