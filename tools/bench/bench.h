/* SPDX-License-Identifier: MIT */
/* What the benchmarks share. docs/performance.md has their methods. */
#ifndef BENCH_H
#define BENCH_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define MS 1000000LL
#define SECOND (1000 * MS)

/* util.c */
void fail(const char *file, int line, const char *what)
	__attribute__((noreturn));
#define must(condition) \
	((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

void *zalloc(size_t count, size_t size);
pthread_t spawn(void *(*run)(void *arg), void *arg);
int64_t now_ns(void);
void sleep_until(int64_t ns);
/* Lets deferred work, such as the teardown of the last contender, finish. */
void settle(void);
/* How long all CPUs together have not been idle. */
int64_t busy_ns(void);
/* The CPU time of a process. */
int64_t process_ns(pid_t pid);
/* The same with that of the module's muxers. */
int64_t server_ns(pid_t pid);
int usable_cpus(void);
void pin_to(int nth_usable_cpu);
/* The number after @key at the start of a line of the file. */
long read_key(const char *path, const char *key);
/* Of RUSAGE_SELF or RUSAGE_THREAD. */
long context_switches(int who);
/* Sorts the values. */
double quantile(double *values, size_t count, double share);

/* report.c */
/* "instructions" where the clock counts them, else "ns". */
const char *clock_unit(void);
void progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Starts a table. The columns end with NULL. */
void table(const char *title, const char *const *columns);
void row(const char *name, const double *values);
void result(const char *key, double value);
/* Starts from the figures in an earlier run's file. */
void report_read(const char *path);
/* One of those results. */
double earlier_result(const char *key);
void report_write(const char *path);

/* A source, and what to do when it is ready. */
struct job {
	int fd;
	/* Unhandled, where edges from a shared epoll may overlap. */
	atomic_int wakeups;
	void (*handle)(struct job *job);
	/* For a connection: its other end, and the requests so far. */
	int client;
	uint64_t sent, received;
	bool any_order; /* of its replies, */
	uint64_t missing; /* so the numbers that are due are summed here */
};

struct muxq;

/* One way to hand ready jobs to workers. */
struct mux {
	const struct contender *contender;
	struct job *jobs;
	int nr_jobs;
	int workers;
	struct muxq *queue; /* if it is a muxq */
	int epoll_fd; /* if it is a shared epoll */
	void *state; /* the contender's own */
	atomic_bool stopping;
};

struct worker {
	struct mux *mux;
	int number;
	unsigned int batch;
	bool pinned;
	pthread_t thread;
	int epoll_fd;
	struct io_uring *ring;
	void *state; /* the contender's own */
};

#define MAX_BATCH 64

struct contender {
	const char *name;
	/* Any worker may take any job. Otherwise each has a share of them. */
	bool shared;
	int backend, policy, engine_threads, patience_ns; /* for a muxq */
	void (*open)(struct mux *mux);
	void (*close)(struct mux *mux);
	/* In the worker's own thread. */
	void (*attach)(struct worker *worker);
	void (*detach)(struct worker *worker);
	/* Waits once, handles up to a batch of jobs, and returns how many. */
	int (*turn)(struct worker *worker);
	/* If set, sends the replies that would go with the next turn. */
	void (*flush)(struct worker *worker);
};

enum contender_id {
	MUXQ_AUTO,
	MUXQ_ALWAYS,
	MUXQ_EPOLL,
	EPOLL_ONESHOT,
	EPOLL_EDGE,
	EPOLL_POLLER,
	EPOLL_SHARDED,
	IO_URING,
	NR_CONTENDERS,

	/* These do the receiving and sending too, so they need connections. */
	ENGINE = NR_CONTENDERS,
	ENGINE_THREAD,
	ENGINE_EPOLL,
	IO_URING_RECV,
	USER_QUEUE,

	/* Shows what the patience timer costs. */
	MUXQ_PATIENT,
	NR_IDS,
};

/* contenders.c */
extern const struct contender contenders[NR_IDS];
int count_or_interrupted(int ret);
void queue_create(struct mux *mux);
void uring_create(struct worker *worker);
void uring_destroy(struct worker *worker);

/* edges.c */
void edge_open(struct mux *mux);
int edge_turn(struct worker *worker);
void poller_open(struct mux *mux);
void poller_close(struct mux *mux);
int poller_turn(struct worker *worker);

/* messengers.c */
void engine_open(struct mux *mux);
int engine_turn(struct worker *worker);
void engine_flush(struct worker *worker);
void receiver_attach(struct worker *worker);
void receiver_detach(struct worker *worker);
int receiver_turn(struct worker *worker);
void receiver_flush(struct worker *worker);
void feeder_open(struct mux *mux);
void feeder_close(struct mux *mux);
int feeder_turn(struct worker *worker);

/* mux.c */
struct mux *mux_open(enum contender_id id, struct job *jobs, int nr_jobs,
		     int workers);
void mux_close(struct mux *mux);
/* A figure from the fdinfo of a queue in the module, or NAN for the others. */
double mux_figure(const struct mux *mux, const char *name);
/* The percentage of events that each kind of server published. */
#define NR_SERVERS 3
#define SHARE_COLUMNS "% callback", "% worker", "% muxer"
void mux_shares(const struct mux *mux, double shares[NR_SERVERS]);
double mux_calls_per_event(const struct mux *mux);
void worker_attach(struct worker *worker);
void worker_detach(struct worker *worker);
struct worker *workers_start(struct mux *mux, unsigned int batch, bool pinned);
void workers_stop(struct worker *workers);

/* jobs.c: these fill in a zeroed array, and jobs_free() frees it. */
void connections_open(struct job *jobs, int count);
void eventfds_open(struct job *jobs, int count,
		   void (*handle)(struct job *job));
void jobs_free(struct job *jobs, int count);
#define REQUEST_SIZE 64
/* Does the work of a request, which is then its own reply. */
void request_serve(const void *request);
/* For other transports than TCP. A negative @service_ns is spent working. */
void request_fill(void *request, uint64_t sequence, int64_t service_ns);
void request_check(const void *reply);
void request_send(struct job *job, int64_t due_ns, int64_t service_ns);
/* Waits for the next reply and checks it. Returns when its request was due. */
int64_t reply_receive(struct job *job);

/* meter.c */
/* Past 64 KB on a connection, an echo costs some 35 more than its floor did. */
#define ECHOES 8192

struct echo_case {
	int64_t (*meter)(void);
	int requests;
	int ready; /* connections that have a request at a time */
	unsigned int batch;
	bool sleeping; /* the worker is a thread of its own */
	int idle; /* further sources that never become ready */
};

/* What the meter counts for one echo. */
struct echo_cost {
	double floor; /* in one thread, which knows what is ready without asking */
	double added; /* by the contender */
	double shares[NR_SERVERS];
};

struct echo_cost echo_cost(enum contender_id id, const struct echo_case *c);

/* rounds.c */
enum {
	RATE,
	CPU_US,
	CALLS,
	SWITCHES,
	SHARES,
	NR_FIGURES = SHARES + NR_SERVERS
};

struct sample {
	double figures[NR_FIGURES];
};

/* Samples @count, which must grow by itself, over one timed interval. */
struct sample sample_rate(const struct mux *mux, long (*count)(void));

#define TIMED_ROUNDS 25

/* A contender in a timed benchmark. The first is muxq with its defaults. */
struct entrant {
	enum contender_id id;
	int workers; /* if that is to be shown */
	int rounds; /* so far */
	struct sample samples[TIMED_ROUNDS];
};

/* Runs the entrants in turn, for up to TIMED_ROUNDS, and prints medians. */
void timed_rounds(const char *title, struct entrant *entrants, int count,
		  int rounds,
		  struct sample (*run)(const struct entrant *entrant));
double median_figure(const struct entrant *entrant, int figure);
/* muxq's rate over that of the best of @peers: the median of the rounds' ratios. */
double ratio_to_best(const struct entrant *muxq, const struct entrant *peers,
		     int count);

/* clients.c */
struct http_load {
	double rate; /* a second; or 0 for one request at all times on each connection */
	int64_t ns;
	int slow_every; /* so many requests have one for /slow; or 0 */
};

struct http_outcome {
	long requests;
	double p50_ms, p99_ms; /* from when each was due */
};

/* Each reply has to have this body, which the caller keeps. */
struct http_clients *http_connect(int port, const char *path, const void *body,
				  size_t length);
void http_close(struct http_clients *clients);
struct http_outcome http_run(struct http_clients *clients,
			     const struct http_load *load);

/* verbs.c */
struct sockaddr_storage;
void *verbs_open(struct sockaddr_storage *address, int connections);
void verbs_exchange(void *verbs, int ready, int echoes);

/* tail.c */
enum {
	P50,
	P99,
	P999,
	TAIL_CPU_US,
	TAIL_SHARES,
	NR_TAIL_FIGURES = TAIL_SHARES + NR_SERVERS
};

extern const char *const tail_columns[];
void tail_measure(enum contender_id id, int connections, int load_percent,
		  int requests, double figures[NR_TAIL_FIGURES]);

void bench_allocator(void);
void bench_computing(void);
void bench_cores(void);
void bench_cosched(void);
void bench_cost(void);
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

#endif /* BENCH_H */
