// SPDX-License-Identifier: MIT
/* Many threads at random: no event is lost, and none is owned twice. */
#include <kselftest_harness.h>

#include "helpers.h"
#include "stress.h"

#define ROUNDS 120

TEST(defaults)
{
	ASSERT_LT(ROUNDS, stress(open_queue(), ROUNDS, NULL));
}

TEST(tiny_rings)
{
	ASSERT_LT(ROUNDS, stress(open_queue(.ring_entries = 2), ROUNDS, NULL));
}

TEST(limited_concurrency)
{
	ASSERT_LT(ROUNDS, stress(open_queue(.concurrency = 3), ROUNDS, NULL));
}

TEST(long_spins)
{
	ASSERT_LT(ROUNDS, stress(open_queue(.spin_ns = 500000), ROUNDS, NULL));
}

TEST_HARNESS_MAIN
