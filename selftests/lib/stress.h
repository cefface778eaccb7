/* SPDX-License-Identifier: MIT */
#ifndef SELFTEST_STRESS_H
#define SELFTEST_STRESS_H

#include <muxq.h>

/*
 * Runs producers and workers against a queue, at random from the test's seed,
 * and ends the test if an event is lost, doubled or owned twice. @meanwhile, if
 * not NULL, is called in each round. Returns how many events were handled.
 */
long stress(struct muxq *q, int rounds, void (*meanwhile)(int round));

#endif
