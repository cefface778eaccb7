// SPDX-License-Identifier: MIT
/* Tours: finding a good one quickly, printing one, and sending one. */
#include <inttypes.h>
#include <stdio.h>

#include "../cluster/mix.h"
#include "tsp.h"

#define KICKS_PER_CITY 8

static int64_t between(const struct tour *tour, int i, int j)
{
	return problem.weight[tour->city[i]][tour->city[j]];
}

static int after(int i)
{
	return i + 1 < problem.cities ? i + 1 : 0;
}

void tour_measure(struct tour *tour)
{
	int i;

	tour->length = 0;
	for (i = 0; i < problem.cities; i++)
		tour->length += between(tour, i, after(i));
}

void tour_in_file_order(struct tour *tour)
{
	int i;

	for (i = 0; i < problem.cities; i++)
		tour->city[i] = i;
	tour_measure(tour);
}

static void reverse(struct tour *tour, int from, int to)
{
	for (; from < to; from++, to--) {
		uint8_t city = tour->city[from];

		tour->city[from] = tour->city[to];
		tour->city[to] = city;
	}
}

/* One pass of 2-opt. Returns whether it shortened the tour. */
static bool uncross(struct tour *tour)
{
	bool shortened = false;
	int i, j;

	for (i = 0; i < problem.cities; i++) {
		for (j = i + 2; j < problem.cities; j++) {
			if (between(tour, i, j) +
				    between(tour, i + 1, after(j)) >=
			    between(tour, i, i + 1) +
				    between(tour, j, after(j)))
				continue;
			reverse(tour, i + 1, j);
			shortened = true;
		}
	}
	return shortened;
}

/* Swaps two neighbouring stretches, which 2-opt cannot undo in one move. */
static void kick(struct tour *tour, uint64_t seed)
{
	int first = 1 + mix(seed, 0) % (problem.cities - 2);
	int last = first + 1 + mix(seed, 1) % (problem.cities - 1 - first);
	int middle = first + mix(seed, 2) % (last - first);

	reverse(tour, first, middle);
	reverse(tour, middle + 1, last);
	reverse(tour, first, last);
}

void tour_improve(struct tour *tour)
{
	int i;

	for (i = 0; i < KICKS_PER_CITY * problem.cities; i++) {
		struct tour trial = *tour;

		kick(&trial, i);
		while (uncross(&trial))
			;
		tour_measure(&trial);
		if (trial.length <= tour->length)
			*tour = trial;
	}
}

/* Every city of @tree must have two edges. */
void tour_from_tree(struct tour *tour, const struct one_tree *tree)
{
	/* The XOR of a city's neighbours gives either one from the other. */
	uint8_t both[MAX_CITIES] = {};
	int i;

	for (i = 0; i < problem.cities; i++) {
		both[tree->ends[i][0]] ^= tree->ends[i][1];
		both[tree->ends[i][1]] ^= tree->ends[i][0];
	}
	tour->city[0] = 0;
	tour->city[1] = tree->ends[0][1];
	for (i = 2; i < problem.cities; i++)
		tour->city[i] = both[tour->city[i - 1]] ^ tour->city[i - 2];
	tour_measure(tour);
}

/* Always in the same direction, so that runs can be compared. */
void tour_print(const struct tour *tour)
{
	struct tour shown = *tour;
	int i;

	if (shown.city[1] > shown.city[problem.cities - 1])
		reverse(&shown, 1, problem.cities - 1);
	printf("length %" PRId64 "\ntour", shown.length);
	for (i = 0; i < problem.cities; i++)
		printf(" %d", shown.city[i] + 1);
	putchar('\n');
}

void tour_put(struct wire_out *out, const struct tour *tour)
{
	int i;

	for (i = 0; i < problem.cities; i++)
		wire_put(out, tour->city[i], 1);
}

bool tour_get(struct wire_in *in, struct tour *tour)
{
	bool seen[MAX_CITIES] = {};
	int i;

	for (i = 0; i < problem.cities; i++) {
		int city = wire_get(in, 1);

		if (city >= problem.cities || seen[city])
			return false;
		seen[city] = true;
		tour->city[i] = city;
	}
	tour_measure(tour);
	return wire_done(in) && !tour->city[0];
}
