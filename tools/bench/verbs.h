/* SPDX-License-Identifier: MIT */
#ifndef BENCH_VERBS_H
#define BENCH_VERBS_H

#include "jobs.h"

void *verbs_open(struct sockaddr_storage *address, int connections);
void verbs_exchange(void *verbs, int ready, int echoes);

#endif
