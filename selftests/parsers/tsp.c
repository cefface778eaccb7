// SPDX-License-Identifier: MIT
/* A rank of muxq-tsp survives whatever its peers send, or ends with a message. */
#include "peers.h"
#include "program.h"

/* Two triangles, joined at their corners. No bound solves it without a branch. */
static const char prism[] = "DIMENSION 6\n"
			    "EDGE_WEIGHT_TYPE EXPLICIT\n"
			    "EDGE_WEIGHT_FORMAT UPPER_ROW\n"
			    "EDGE_WEIGHT_SECTION\n"
			    "20 20 1 90 90  20 90 1 90  90 90 1  20 20  20\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = program_file(prism, sizeof(prism) - 1);

	peers_play((const char *[]){ "--no-guess", path, NULL }, data, size);
	return 0;
}
