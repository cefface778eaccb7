// SPDX-License-Identifier: MIT
/*
 * Sharing the search. A rank's workers take the newest subproblem from one
 * stack. Other ranks get the oldest, which is likely to be the largest.
 *
 * Work moves through the leader, which asks the busy ranks for some when it is
 * short. Only the leader can make an idle rank busy, and mail keeps its order.
 * So the search is over when the leader is idle and all have said that they are.
 *
 * The length of a better tour spreads at once, by the offload. The tour itself
 * can wait until its finder is idle.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../cluster/mix.h"
#include "tsp.h"

enum {
	MAIL_WORK,
	MAIL_ASK,
	MAIL_IDLE
};

static struct node *newest, *oldest;
static int stacked, expanding;
static struct tour best;
static uint64_t nodes, tours, given;

/* The leader knows these of every other rank, and the others of themselves. */
static bool busy[MAX_RANKS], asked[MAX_RANKS];

static void push(struct node *node)
{
	node->above = NULL;
	node->below = newest;
	*(newest ? &newest->above : &oldest) = node;
	newest = node;
	stacked++;
}

static struct node *take(struct node *node)
{
	*(node->above ? &node->above->below : &newest) = node->below;
	*(node->below ? &node->below->above : &oldest) = node->above;
	stacked--;
	return node;
}

/* Keeping one back stops a subproblem from going to and fro for ever. */
static bool can_spare(void)
{
	return stacked > 1;
}

static void give(int rank)
{
	struct node *node = take(oldest);
	struct wire_out body = {};

	node_put(&body, node);
	cluster_send(rank, MAIL_WORK, &body);
	free(node);
	given++;
}

static void ask_the_busy(void)
{
	int rank;

	for (rank = 1; rank < cluster.size; rank++) {
		if (busy[rank] && !asked[rank]) {
			asked[rank] = true;
			cluster_send(rank, MAIL_ASK, NULL);
		}
	}
}

static void lead(void)
{
	int rank, idle = 0;

	for (rank = 1; rank < cluster.size; rank++) {
		if (!busy[rank] && can_spare()) {
			busy[rank] = true;
			give(rank);
		}
		idle += !busy[rank];
	}
	if (idle == cluster.size - 1 && !stacked && !expanding)
		cluster_finish();
	else if (idle || !stacked)
		ask_the_busy();
}

static void follow(void)
{
	if (asked[cluster.rank] && can_spare()) {
		asked[cluster.rank] = false;
		give(LEADER);
	}
	if (busy[cluster.rank] && !stacked && !expanding) {
		struct wire_out body = {};

		busy[cluster.rank] = false;
		asked[cluster.rank] = false;
		tour_put(&body, &best);
		cluster_send(LEADER, MAIL_IDLE, &body);
	}
}

static void consider(const struct tour *tour)
{
	if (tour->length < best.length)
		best = *tour;
	cluster_offer(best.length);
}

static void expand(struct node *node)
{
	struct node *children[MAX_CHILDREN];
	struct one_tree tree;
	enum verdict verdict;
	struct tour tour;
	int i, count = 0;

	cluster_unlock();
	verdict = bound(node, &tree);
	if (verdict == OPEN)
		count = node_branch(node, &tree, children);
	free(node);
	cluster_lock();

	for (i = 0; i < count; i++)
		push(children[i]);
	if (verdict == SOLVED) {
		tour_from_tree(&tour, &tree);
		consider(&tour);
		tours++;
	}
}

static bool step(void)
{
	struct node *node;

	/* The first tour has not been offered. Later, this changes nothing. */
	cluster_offer(best.length);
	if (cluster.rank == LEADER)
		lead();
	else
		follow();
	if (!stacked)
		return false;

	node = take(newest);
	if (stacked)
		cluster_wake();
	nodes++;
	expanding++;
	expand(node);
	expanding--;
	return true;
}

static bool take_work(int from, struct wire_in *body)
{
	struct node *node = node_get(body);

	if (!node)
		return false;
	push(node);
	if (from == LEADER)
		busy[cluster.rank] = true;
	else
		asked[from] = false;
	return true;
}

static bool take_idle(int from, struct wire_in *body)
{
	struct tour tour;

	if (from == LEADER || !busy[from] || !tour_get(body, &tour))
		return false;
	busy[from] = false;
	asked[from] = false;
	consider(&tour);
	return true;
}

static bool receive(int from, unsigned int type, struct wire_in *body)
{
	switch (type) {
	case MAIL_WORK:
		return take_work(from, body);
	case MAIL_IDLE:
		return take_idle(from, body);
	case MAIL_ASK:
		asked[cluster.rank] = true;
		return from == LEADER && wire_done(body);
	default:
		return false;
	}
}

static uint64_t problem_digest(void)
{
	uint64_t digest = mix('T', problem.cities);
	int a, b;

	for (a = 0; a < problem.cities; a++)
		for (b = 0; b < a; b++)
			digest = mix(digest, problem.weight[a][b]);
	return digest;
}

void search(struct tour *tour)
{
	struct cluster_program program = {
		.job = problem_digest(),
		.spreads = true,
		.step = step,
		.receive = receive,
	};
	double seconds;

	best = *tour;
	if (cluster.rank == LEADER)
		push(node_root());
	seconds = cluster_run(&program);
	if (cluster.rank == LEADER && best.length != cluster_least())
		errx(1, "a rank gave the bound %" PRId64 " but no such tour",
		     cluster_least());
	*tour = best;
	if (cluster.stats)
		fprintf(stderr,
			"rank %d seconds %.3f nodes %" PRIu64 " tours %" PRIu64
			" given %" PRIu64 "\n",
			cluster.rank, seconds, nodes, tours, given);
}
