// SPDX-License-Identifier: MIT
/* A rank of muxq-timewarp survives whatever its peers send, or ends with a message. */
#include "peers.h"
#include "program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const args[] = { "--processes=6", "--population=1",
					    "--remote=50",   "--work=0",
					    "--end=4",	     NULL };

	peers_play(args, data, size);
	return 0;
}
