// SPDX-License-Identifier: MIT
/* Coverage from KCOV. The debug kernel instruments nothing but the modules. */
#include <err.h>
#include <linux/kcov.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "fuzz.h"

#define TRACE_WORDS (1 << 16)
#define EDGE_BITS 20

static int fds[TRACES];
static uint64_t *traces[TRACES];
static bool seen[1 << EDGE_BITS];

void traces_open(void)
{
	for (int i = 0; i < TRACES; i++) {
		fds[i] = open("/sys/kernel/debug/kcov", O_RDWR);
		if (fds[i] < 0)
			err(1, "this needs root, in the debug guest: kcov");
		must(!ioctl(fds[i], KCOV_INIT_TRACE, TRACE_WORDS));
		traces[i] = mmap(NULL, TRACE_WORDS * sizeof(**traces),
				 PROT_READ | PROT_WRITE, MAP_SHARED, fds[i], 0);
		must(traces[i] != MAP_FAILED);
	}
}

void trace_enable(int number)
{
	/* It fails for each donated thread but the first. */
	ioctl(fds[number], KCOV_ENABLE, KCOV_TRACE_PC);
}

uint32_t traces_harvest(void)
{
	uint32_t fresh = 0;

	for (int i = 0; i < TRACES; i++) {
		uint64_t *trace = traces[i], from = 0;

		for (uint64_t n = 1; n <= trace[0] && n < TRACE_WORDS; n++) {
			uint64_t edge =
				(from * 31 ^ trace[n]) * 0x9e3779b97f4a7c15 >>
				(64 - EDGE_BITS);

			fresh += !seen[edge];
			seen[edge] = true;
			from = trace[n];
		}
		trace[0] = 0;
	}
	return fresh;
}
