/* SPDX-License-Identifier: MIT */
#ifndef BENCH_LINK_H
#define BENCH_LINK_H

#include "util.h"

/* The machine with the lesser address leads, and reports. */
bool link_leads(void);
struct sockaddr_in link_address(int number);
/* A TCP connection to the other, which calls this with the same number. */
int link_open(int number);
/* Returns the other's value, and so also waits for it. */
double link_swap(int fd, double value);

#endif
