// SPDX-License-Identifier: MIT
/*
 * Held and Karp's lower bound. A penalty on a city's edges changes every tour
 * alike, but not every 1-tree. So the least 1-tree is a bound under any
 * penalties, and we look for those that make it most like a tour.
 */
#include <string.h>
#include <sys/param.h>

#include "tsp.h"

/* Greater than any cost, so that required edges come first and banned last. */
#define FAR (1LL << 56)

/* The root starts from nothing, and the others from their parent's penalties. */
#define ROOT_STEPS 1000
#define ROOT_DECAY 0.994
#define STEPS 30
#define DECAY 0.92

static const int64_t bias[] = { [EDGE_REQUIRED] = -FAR, [EDGE_BANNED] = FAR };

static int64_t cost(const struct node *node, int a, int b)
{
	return (int64_t)problem.weight[a][b] * SCALE + node->penalty[a] +
	       node->penalty[b];
}

static int64_t rank_of(const struct node *node, int a, int b)
{
	return cost(node, a, b) + bias[node->edge[a][b]];
}

/* Prim's algorithm. Each city from 2 on gets the edge to its parent. */
static void span(const struct node *node, struct one_tree *tree)
{
	int i, count = 0, newest = 1;
	int64_t nearest[MAX_CITIES];
	uint8_t outside[MAX_CITIES];

	for (i = 2; i < problem.cities; i++) {
		outside[count++] = i;
		nearest[i] = INT64_MAX;
		tree->ends[i][0] = i;
	}
	while (count) {
		int64_t least = INT64_MAX;
		int chosen = 0;

		for (i = 0; i < count; i++) {
			int city = outside[i];
			int64_t rank = rank_of(node, newest, city);

			if (rank < nearest[city]) {
				nearest[city] = rank;
				tree->ends[city][1] = newest;
			}
			if (nearest[city] < least) {
				least = nearest[city];
				chosen = i;
			}
		}
		newest = outside[chosen];
		outside[chosen] = outside[--count];
	}
}

static int nearest_to_first(const struct node *node, int except)
{
	int city, found = 0;

	for (city = 1; city < problem.cities; city++)
		if (city != except &&
		    (!found ||
		     rank_of(node, 0, city) < rank_of(node, 0, found)))
			found = city;
	return found;
}

/* Returns false if no 1-tree, and so no tour, meets the node's conditions. */
static bool least_tree(const struct node *node, struct one_tree *tree)
{
	int i, unmet = 0;

	memset(tree, 0, sizeof(*tree));
	span(node, tree);
	tree->ends[0][1] = nearest_to_first(node, 0);
	tree->ends[1][1] = nearest_to_first(node, tree->ends[0][1]);

	for (i = 0; i < problem.cities; i++) {
		int a = tree->ends[i][0], b = tree->ends[i][1];

		if (node->edge[a][b] == EDGE_BANNED)
			return false;
		unmet += node->required[i];
		unmet -= 2 * (node->edge[a][b] == EDGE_REQUIRED);
		tree->bound += cost(node, a, b) - 2 * node->penalty[i];
		tree->degree[a]++;
		tree->degree[b]++;
	}
	return !unmet;
}

/* It is 0 for a tour. */
static int irregularity(const struct one_tree *tree)
{
	int i, sum = 0;

	for (i = 0; i < problem.cities; i++)
		sum += (tree->degree[i] - 2) * (tree->degree[i] - 2);
	return sum;
}

static void penalise(struct node *node, const struct one_tree *tree,
		     int64_t step)
{
	int i;

	for (i = 0; i < problem.cities; i++) {
		int64_t sum = node->penalty[i] + step * (tree->degree[i] - 2);

		node->penalty[i] = MAX(-MAX_PENALTY, MIN(sum, MAX_PENALTY));
	}
}

static bool is_root(const struct node *node)
{
	static const int64_t none[MAX_CITIES];

	return !memcmp(node->penalty, none, sizeof(none));
}

/* Other ranks write the word, and nothing has checked what they wrote. */
static int64_t length_to_beat(void)
{
	int64_t length = cluster_least();

	return MAX(length, 0) * SCALE;
}

/* Finds the best 1-tree that it can, and leaves its penalties in @node. */
enum verdict bound(struct node *node, struct one_tree *best)
{
	int steps = is_root(node) ? ROOT_STEPS : STEPS;
	double pace = 2, decay = is_root(node) ? ROOT_DECAY : DECAY;
	int64_t penalty[MAX_CITIES];
	struct one_tree tree;

	for (best->bound = INT64_MIN; steps--; pace *= decay) {
		int64_t gap;

		if (!least_tree(node, &tree))
			return HOPELESS;
		/* Lengths are whole, so a better tour is better by at least 1. */
		gap = length_to_beat() - tree.bound;
		if (gap < SCALE)
			return HOPELESS;
		if (!irregularity(&tree)) {
			*best = tree;
			return SOLVED;
		}
		if (tree.bound > best->bound) {
			*best = tree;
			memcpy(penalty, node->penalty, sizeof(penalty));
		}
		/* A poor tour says little about how far the bound can rise. */
		gap = MIN(gap, MAX(best->bound, 0) / 16 + SCALE);
		penalise(node, &tree, pace * gap / irregularity(&tree));
	}
	memcpy(node->penalty, penalty, sizeof(penalty));
	return OPEN;
}
