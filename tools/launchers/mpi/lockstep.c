// SPDX-License-Identifier: MIT
/*
 * Usage: lockstep STEPS SEED
 *
 * At each step every rank computes a little, and needs the results of all the
 * others. Rank 0 prints when each step ended, in milliseconds of the real clock,
 * and then whether it gets the same answer by itself.
 */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define ROUNDS 20000

static uint64_t compute(uint64_t state, int rank)
{
	state += rank;
	for (int i = 0; i < ROUNDS; i++)
		state = (state ^ state >> 29) * 6364136223846793005ULL + 1;
	return state;
}

static uint64_t compute_alone(uint64_t state, long steps, int size)
{
	while (steps--) {
		uint64_t sum = 0;

		for (int rank = 0; rank < size; rank++)
			sum += compute(state, rank);
		state = sum;
	}
	return state;
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	long steps = argc == 3 ? atol(argv[1]) : 0;
	int64_t *ends = steps > 0 ? calloc(steps, sizeof(*ends)) : NULL;
	uint64_t seed, state;
	int rank, size;

	if (!ends) {
		fputs("Usage: lockstep STEPS SEED\n", stderr);
		return 2;
	}
	seed = strtoull(argv[2], NULL, 10);
	state = seed;

	/* By default, an MPI call that fails ends the job. */
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (long step = 0; step < steps; step++) {
		uint64_t own = compute(state, rank);

		MPI_Allreduce(&own, &state, 1, MPI_UINT64_T, MPI_SUM,
			      MPI_COMM_WORLD);
		ends[step] = now_ms();
	}
	MPI_Finalize();
	if (rank)
		return 0;

	for (long step = 0; step < steps; step++)
		printf("step %" PRId64 "\n", ends[step]);
	if (state != compute_alone(seed, steps, size)) {
		puts("wrong answer");
		return 1;
	}
	printf("%d ranks got the right answer, %016" PRIx64 "\n", size, state);
	return 0;
}
