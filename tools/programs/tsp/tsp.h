/* SPDX-License-Identifier: MIT */
#ifndef TSP_H
#define TSP_H

#include "../cluster/cluster.h"

/* A subproblem of this size fits in one message. */
#define MAX_CITIES 128
#define MAX_WEIGHT INT32_MAX

struct problem {
	int cities;
	int32_t weight[MAX_CITIES][MAX_CITIES];
};

extern struct problem problem;

struct tour {
	int64_t length;
	uint8_t city[MAX_CITIES];
};

enum edge {
	EDGE_FREE,
	EDGE_REQUIRED,
	EDGE_BANNED
};

/**
 * struct node - a subproblem: the tours that have some edges and lack others
 * @above: the next newer one in the stack
 * @below: the next older one
 * @penalty: of each city; the parent's best, as a start for the bound
 * @required: edges at each city. A city that has two has all others banned.
 * @edge: an enum edge for each pair of cities
 */
struct node {
	struct node *above, *below;
	int64_t penalty[MAX_CITIES];
	uint8_t required[MAX_CITIES];
	uint8_t edge[][MAX_CITIES];
};

/* Bounds and penalties are in fixed point, so that pruning is exact. */
#define SCALE 1024
#define MAX_PENALTY (1LL << 48)

/* A spanning tree of all cities but 0, and two edges at 0. Tours are among them. */
struct one_tree {
	int64_t bound;
	uint8_t ends[MAX_CITIES][2];
	uint8_t degree[MAX_CITIES];
};

enum verdict {
	HOPELESS,
	SOLVED,
	OPEN
};

#define MAX_CHILDREN 3

/* tsplib.c: fills in the problem, or ends the process with status 2. */
void tsplib_read(const char *path);

/* tour.c */
void tour_measure(struct tour *tour);
void tour_in_file_order(struct tour *tour);
void tour_improve(struct tour *tour);
void tour_from_tree(struct tour *tour, const struct one_tree *tree);
void tour_print(const struct tour *tour);
void tour_put(struct wire_out *out, const struct tour *tour);
bool tour_get(struct wire_in *in, struct tour *tour);

/* node.c: nodes are freed with free(). */
struct node *node_root(void);
int node_branch(const struct node *node, const struct one_tree *tree,
		struct node **children);
void node_put(struct wire_out *out, const struct node *node);
struct node *node_get(struct wire_in *in);

/* bound.c */
enum verdict bound(struct node *node, struct one_tree *best);

/* search.c: on the leader, replaces a tour with a shortest one. */
void search(struct tour *tour);

#endif
