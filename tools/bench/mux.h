/* SPDX-License-Identifier: MIT */
#ifndef BENCH_MUX_H
#define BENCH_MUX_H

#include "contenders.h"

/* It takes over the jobs. */
struct mux *mux_open(enum contender_id id, struct job *jobs, int nr_jobs,
		     int nr_workers);
/* Stops the workers, if they run, and frees the jobs. */
void mux_close(struct mux *mux);
void workers_start(struct mux *mux, unsigned int batch, bool pinned);
void workers_stop(struct mux *mux);
/* For a caller that is itself the worker. */
void worker_attach(struct worker *worker);
void worker_detach(struct worker *worker);

/* A figure from the fdinfo of a queue in the module, or NAN for the others. */
double mux_figure(const struct mux *mux, const char *name);
/* The percentage of events that each kind of server published. */
#define NR_SERVERS 3
#define SHARE_COLUMNS "% callback", "% worker", "% muxer"
void mux_shares(const struct mux *mux, double shares[NR_SERVERS]);
double mux_calls_per_event(const struct mux *mux);

#endif
