// SPDX-License-Identifier: MIT
/* Subproblems: splitting one, and sending one. */
#include <stdlib.h>
#include <string.h>

#include "tsp.h"

#define EDGE_BITS 2
#define EDGES_PER_BYTE (8 / EDGE_BITS)

static size_t node_size(void)
{
	return sizeof(struct node) + problem.cities * MAX_CITIES;
}

struct node *node_root(void)
{
	return must_alloc(1, node_size());
}

static struct node *copy(const struct node *node)
{
	return memcpy(node_root(), node, node_size());
}

static void set_edge(struct node *node, int a, int b, enum edge state)
{
	node->edge[a][b] = state;
	node->edge[b][a] = state;
}

static void count_required(struct node *node, int city)
{
	int other;

	if (++node->required[city] < 2)
		return;
	for (other = 0; other < problem.cities; other++)
		if (node->edge[city][other] == EDGE_FREE)
			set_edge(node, city, other, EDGE_BANNED);
}

/* The edge must be free. */
static void require(struct node *node, int a, int b)
{
	set_edge(node, a, b, EDGE_REQUIRED);
	count_required(node, a);
	count_required(node, b);
}

static int busiest_city(const struct one_tree *tree)
{
	int city, busiest = 0;

	for (city = 1; city < problem.cities; city++)
		if (tree->degree[city] > tree->degree[busiest])
			busiest = city;
	return busiest;
}

/* Returns the far end of the longest edge of @tree at @city that is free. */
static int free_neighbour(const struct node *node, const struct one_tree *tree,
			  int city)
{
	const int32_t *weight = problem.weight[city];
	int i, found = -1;

	for (i = 0; i < problem.cities; i++) {
		int a = tree->ends[i][0], b = tree->ends[i][1];
		int other = a == city ? b : a;

		if ((a == city || b == city) && node->edge[a][b] == EDGE_FREE &&
		    (found < 0 || weight[other] > weight[found]))
			found = other;
	}
	return found;
}

/*
 * Volgenant and Jonker's rule. At a city with too many edges, a tour lacks the
 * first, or has the first and lacks the second, or has both. No child allows
 * @tree, which must not be a tour. Returns how many children there are.
 */
int node_branch(const struct node *node, const struct one_tree *tree,
		struct node **children)
{
	int count = 0, city = busiest_city(tree);
	struct node *rest = copy(node);

	while (rest->required[city] < 2) {
		int other = free_neighbour(rest, tree, city);

		children[count] = copy(rest);
		set_edge(children[count++], city, other, EDGE_BANNED);
		require(rest, city, other);
	}
	children[count++] = rest;
	return count;
}

void node_put(struct wire_out *out, const struct node *node)
{
	int a, b, i;

	for (a = 0; a < problem.cities; a++) {
		wire_put(out, node->penalty[a], 8);
		for (b = 0; b < a; b += EDGES_PER_BYTE) {
			unsigned int byte = 0;

			for (i = 0; i < EDGES_PER_BYTE; i++)
				byte |= node->edge[a][b + i] << EDGE_BITS * i;
			wire_put(out, byte, 1);
		}
	}
}

/* Going through require() keeps a node sound, whatever the peer has sent. */
static bool get_city(struct wire_in *in, struct node *node, int a)
{
	int64_t penalty = wire_get(in, 8);
	unsigned int byte = 0;
	int b;

	for (b = 0; b < a; b++, byte >>= EDGE_BITS) {
		unsigned int state;

		if (b % EDGES_PER_BYTE == 0)
			byte = wire_get(in, 1);
		state = byte % (1 << EDGE_BITS);
		if (state == EDGE_REQUIRED && node->edge[a][b] == EDGE_FREE)
			require(node, a, b);
		else if (state == EDGE_BANNED)
			set_edge(node, a, b, EDGE_BANNED);
		else if (state != EDGE_FREE)
			return false;
	}
	node->penalty[a] = penalty;
	return penalty >= -MAX_PENALTY && penalty <= MAX_PENALTY;
}

/* Returns NULL if the message is no subproblem. */
struct node *node_get(struct wire_in *in)
{
	struct node *node = node_root();
	int a = 0;

	while (a < problem.cities && get_city(in, node, a))
		a++;
	if (a == problem.cities && wire_done(in))
		return node;
	free(node);
	return NULL;
}
