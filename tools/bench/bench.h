/* SPDX-License-Identifier: MIT */
/* The benchmarks, which main.c runs by name. docs/performance.md has their methods. */
#ifndef BENCH_H
#define BENCH_H

#include "report.h"
#include "util.h"

void bench_allocator(void);
void bench_computing(void);
void bench_cores(void);
void bench_cosched(void);
void bench_cost(void);
void bench_demo(void);
void bench_gang(void);
void bench_gang_job(void);
void bench_http(void);
void bench_kv(void);
void bench_locks(void);
void bench_locks_8(void);
void bench_messages(void);
void bench_pool(void);
void bench_rdma(void);
void bench_ring(void);
void bench_scale(void);
void bench_stall(void);
void bench_storm(void);
void bench_swap(void);
void bench_tail(void);
void bench_tomcat(void);
void bench_uniform(void);

#endif
