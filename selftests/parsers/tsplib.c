// SPDX-License-Identifier: MIT
/* muxq-tsp's reader refuses a file with a message, or gives a sound problem. */
#include <assert.h>

#include "program.h"
#include "tsp/tsp.h"

static const char *path;

static void read_file(void)
{
	tsplib_read(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	path = program_file(data, size);
	if (!program_run(read_file))
		return 0;

	assert(problem.cities >= 3 && problem.cities <= MAX_CITIES);
	for (int a = 0; a < problem.cities; a++) {
		assert(!problem.weight[a][a]);
		for (int b = 0; b < a; b++)
			assert(problem.weight[a][b] >= 0 &&
			       problem.weight[a][b] == problem.weight[b][a]);
	}
	return 0;
}
