// SPDX-License-Identifier: MIT
/* Every figure that the module shows. docs/sysfs.md says more of each. */
#include "figures.h"
#include "module.h"

#define FIGURE(file, kind, text)                         \
	{                                                \
		.name = file, .type = kind, .help = text \
	}

const struct figure total_figures[] = {
	FIGURE("queues", GAUGE, "Open queues"),
	FIGURE("sources", GAUGE, "Sources"),
	FIGURE("depth", GAUGE, "Items in selectors and shared queues"),
	FIGURE("arrivals", COUNTER, "Wake-ups that matched a mask"),
	FIGURE("posts", COUNTER, "Posted events"),
	FIGURE("requeues", COUNTER, "Entries read from return rings"),
	FIGURE("events", COUNTER, "Entries published to event rings"),
	FIGURE("served_by_callback", COUNTER,
	       "Events published by the callback"),
	FIGURE("served_by_worker", COUNTER, "Events published by a worker"),
	FIGURE("served_by_muxer", COUNTER, "Events published by a muxer"),
	FIGURE("batches", COUNTER, "Batches with something to serve"),
	FIGURE("worker_wakeups", COUNTER, "Wake-ups of workers"),
	FIGURE("muxer_wakeups", COUNTER, "Wake-ups of muxers"),
	FIGURE("waits", COUNTER, "System calls to sleep or to serve"),
	FIGURE("kicks", COUNTER, "System calls to get a queue served"),
	FIGURE("blocks", COUNTER, "Lanes whose runner blocked"),
	FIGURE("overdue", COUNTER,
	       "Lanes taken from a runner that stayed busy"),
	FIGURE("offers", COUNTER,
	       "Offers of a lane's entries to other workers"),
	FIGURE("delay_ns", COUNTER, NULL),
	FIGURE("delay_samples", COUNTER, NULL),
	FIGURE("engine_instructions", COUNTER,
	       "Instructions that engines read"),
	FIGURE("engine_refusals", COUNTER, "Instructions that were refused"),
	FIGURE("engine_messages", COUNTER, "Messages that went to a worker"),
	FIGURE("engine_offloads", COUNTER,
	       "Messages that an offload dealt with"),
	FIGURE("engine_zerocopy_sends", COUNTER,
	       "Calls that lent pages to TCP"),
	FIGURE("engine_pool_waits", COUNTER, "Waits of a source for the pool"),
	FIGURE("engine_timeouts", COUNTER, "Sources that passed a deadline"),
	FIGURE("engine_evictions", COUNTER, "Sources ended to free memory"),
	FIGURE("engine_wakeups", COUNTER, "Wake-ups of engine threads"),
	{},
};

const struct figure queue_figures[] = {
	FIGURE("ring_entries", GAUGE, "Size of the shared ring"),
	FIGURE("running", GAUGE, "Lanes that have a runner"),
	FIGURE("unclaimed", GAUGE, "Entries in the event rings"),
	FIGURE("claimed", GAUGE, "Sources that workers hold"),
	FIGURE("oldest_claim_ms", GAUGE, "Age of the oldest claim"),
	{},
};

static const struct figure selector_figures[] = {
	FIGURE("arrivals", COUNTER, "Wake-ups on this CPU"),
	FIGURE("direct", COUNTER, "Arrivals published at once"),
	FIGURE("queued", COUNTER, "Arrivals put in the selector"),
	FIGURE("overflows", COUNTER,
	       "Arrivals put in the list behind its ring"),
	{},
};

static const struct figure muxer_figures[] = {
	FIGURE("events", COUNTER, "Events that this muxer published"),
	FIGURE("batches", COUNTER, "Batches with something to serve"),
	{ "wakeups", COUNTER, "Wake-ups of this muxer", "thread_wakeups" },
	{},
};

static const struct figure refusal_figures[] = {
	FIGURE("max_user_queues", COUNTER, "Refusals at the limit on queues"),
	FIGURE("max_user_endpoints", COUNTER,
	       "Refusals at the limit on RDMA endpoints"),
	FIGURE("max_user_grants", COUNTER,
	       "Refusals at the limit on RDMA grants"),
	FIGURE("max_user_sources", COUNTER, "Refusals at the limit on sources"),
	FIGURE("max_user_posts", COUNTER, "Refusals at the limit on posts"),
	FIGURE("max_user_teams", COUNTER, "Refusals at the limit on teams"),
	FIGURE("max_user_workers", COUNTER, "Refusals at the limit on workers"),
	FIGURE("max_user_memory", COUNTER, "Refusals at the limit on memory"),
	{},
};

static const struct figure cores_figures[] = {
	FIGURE("cpus", WORDS, NULL),
	FIGURE("period_us", GAUGE, "How often cores are shared out"),
	FIGURE("periods", COUNTER, "Periods"),
	{},
};

static const struct figure group_figures[] = {
	FIGURE("owner", GAUGE, NULL),
	FIGURE("entitlement", GAUGE, "Cores that the group is entitled to"),
	FIGURE("workers", GAUGE, "Threads that have joined"),
	FIGURE("demand", GAUGE, "Workers that have work"),
	FIGURE("cores", GAUGE, "Cores that the group holds"),
	FIGURE("cpus", WORDS, NULL),
	FIGURE("entitled_ns", COUNTER, "CPU time within the entitlement"),
	FIGURE("borrowed_ns", COUNTER, "CPU time beyond the entitlement"),
	FIGURE("lent_ns", COUNTER, "CPU time that other groups used"),
	FIGURE("evictions", COUNTER, "Cores taken from workers at work"),
	{},
};

static const struct figure cosched_figures[] = {
	FIGURE("workers", GAUGE, "Coscheduled workers of queues"),
	{},
};

static const struct figure slots_figures[] = {
	{ "count", GAUGE, "Slots in a cycle", "in_cycle" },
	FIGURE("length_us", GAUGE, "Length of a slot"),
	FIGURE("switches", COUNTER, "Switches between gangs"),
	FIGURE("switch_ns", COUNTER, "Time that switches took"),
	FIGURE("longest_switch_ns", GAUGE, "The longest switch"),
	FIGURE("synchronised", GAUGE,
	       "1 if the clock was last reported synchronised"),
	FIGURE("clock_steps", COUNTER, "Steps of the clock that were noticed"),
	{},
};

static const struct figure gang_figures[] = {
	FIGURE("owner", GAUGE, NULL),
	FIGURE("slot", GAUGE, "The gang's slot"),
	FIGURE("given_slot", GAUGE, NULL),
	FIGURE("cpus", WORDS, NULL),
	FIGURE("transient", GAUGE, NULL),
	FIGURE("state", WORDS, NULL),
	FIGURE("members", GAUGE, "Queues and cgroups that have joined"),
	FIGURE("turns", COUNTER, "Starts of the gang"),
	FIGURE("run_ns", COUNTER, "Time that the gang was not stopped"),
	FIGURE("saved", COUNTER, "Unread RDMA fragments saved at switches"),
	{},
};

static const struct figure pool_figures[] = {
	FIGURE("size", GAUGE, "Buffers in the receive pool of gangs"),
	FIGURE("lent", GAUGE, "Buffers that connections have"),
	FIGURE("recalls", COUNTER, "Recalls of a connection's credits"),
	FIGURE("replaced", COUNTER, "Buffers that came back too late"),
	FIGURE("disconnects", COUNTER,
	       "Peers disconnected for keeping credits"),
	{},
};

const struct section sections[] = {
	{ "totals", "muxq_", total_figures, .path = SYSFS },
	{ "selectors", "muxq_selector_", selector_figures, .label = "cpu" },
	{ "muxers", "muxq_muxer_", muxer_figures, .label = "cpu" },
	{ "refusals", "muxq_refusals_", .figures = refusal_figures },
	{ "cores", "muxq_cores_", .figures = cores_figures },
	{ "groups", "muxq_group_", group_figures, .label = "group" },
	{ "cosched", "muxq_cosched_", .figures = cosched_figures },
	{ "slots", "muxq_slots_", .figures = slots_figures },
	{ "gangs", "muxq_gang_", gang_figures, .label = "gang" },
	{ "rdma_pool", "muxq_rdma_pool_", pool_figures,
	  .path = "/sys/class/misc/muxq_rdma/pool" },
	{},
};
