// SPDX-License-Identifier: MIT
/* The least of the ranks' values, kept by the engine's reduce offload. */
#include <errno.h>
#include <sys/mman.h>

#include "internal.h"

static int64_t *least;
static int marks_due;

void values_begin(void)
{
	/* The engine takes no memory that a file backs, as it may a variable. */
	least = mmap(NULL, sizeof(*least), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(least == MAP_FAILED ? -errno : 0, "map memory");
	*least = INT64_MAX;
	if (cluster.size > 1 && cluster.offload)
		must(muxq_register(self.q, least, sizeof(*least)),
		     "register memory");
}

/* Returns the link on which @rank is to hear of a value from @from, or NULL. */
static struct link *onward_link(int rank, int from)
{
	if (!self.program->spreads || rank == from)
		return NULL;
	return self.links[rank][LINK_VALUES];
}

void values_offload(struct link *link)
{
	muxq_source targets[MAX_RANKS];
	struct muxq_offload_opts opts = {
		.size = sizeof(opts),
		.op = MUXQ_OFFLOAD_MIN,
		.word = least,
		.value_offset = HEADER_SIZE,
		.value_width = sizeof(*least),
		.targets = targets,
	};
	int rank;

	if (!cluster.offload)
		return;
	for (rank = 0; rank < cluster.size; rank++) {
		struct link *onward = onward_link(rank, link->rank);

		if (onward)
			targets[opts.nr_targets++] = onward->source;
	}
	must(muxq_offload(self.q, link->source, &opts), "set an offload");
}

int64_t cluster_least(void)
{
	return __atomic_load_n(least, __ATOMIC_RELAXED);
}

static void send_value(struct link *link, int64_t value)
{
	struct wire_out body = {};

	wire_put(&body, value, sizeof(value));
	link_send(link, FRAME_VALUE, &body);
}

/* What the offload does, for this rank's own values and for --no-offload. */
static void reduce(int64_t value, int from)
{
	int64_t old = cluster_least();
	int rank;

	do {
		if (value >= old)
			return;
	} while (!__atomic_compare_exchange_n(
		least, &old, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));

	for (rank = 0; rank < cluster.size; rank++)
		if (onward_link(rank, from))
			send_value(onward_link(rank, from), value);
}

void cluster_offer(int64_t value)
{
	reduce(value, cluster.rank);
}

void cluster_open_round(void)
{
	int rank;

	__atomic_store_n(least, INT64_MAX, __ATOMIC_RELAXED);
	marks_due = NR_LINK_KINDS * (cluster.size - 1);
	for (rank = 1; rank < cluster.size; rank++) {
		self.links[rank][LINK_MAIL]->owes_mark = true;
		self.links[rank][LINK_VALUES]->owes_mark = true;
	}
}

/*
 * A mark says that all before it on its link has been dealt with. It is too
 * short to hold a value, so the offload leaves it to a worker.
 */
void cluster_contribute(int64_t value)
{
	struct link **links = self.links[LEADER];

	send_value(links[LINK_VALUES], value);
	link_send(links[LINK_VALUES], FRAME_MARK, NULL);
	link_send(links[LINK_MAIL], FRAME_MARK, NULL);
}

bool cluster_round_complete(void)
{
	return !marks_due;
}

bool values_receive(struct link *link, unsigned int type, struct wire_in *body)
{
	int64_t value;

	if (type == FRAME_MARK) {
		if (!link->owes_mark)
			return false;
		link->owes_mark = false;
		marks_due--;
		return wire_done(body);
	}
	value = wire_get(body, sizeof(value));
	if (!wire_done(body) || link->kind != LINK_VALUES)
		return false;
	reduce(value, link->rank);
	return true;
}
