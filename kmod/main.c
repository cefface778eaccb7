// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading. core/queue.h, engine/host.h and sched/team.h explain it. */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "core/control.h"
#include "core/lifetime.h"
#include "core/quota.h"
#include "core/runner.h"
#include "core/serve.h"
#include "device.h"
#include "engine/host.h"
#include "engine/transport.h"
#include "sched/module.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"

static struct miscdevice muxq_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "muxq",
	.fops = &muxq_fops,
	.mode = 0660,
};

static struct muxq_resource *const muxq_resources[] __initconst = {
	&muxq_user_queues,
	&muxq_user_sources,
	&muxq_user_posts,
	&muxq_user_memory,
#if MUXQ_HAS_EXTENSIONS
	&muxq_user_endpoints,
	&muxq_user_grants,
	&muxq_user_teams,
	&muxq_user_workers,
#endif
	NULL,
};

static_assert(ARRAY_SIZE(muxq_resources) <= MUXQ_MAX_RESOURCES + 1);

static int __init muxq_init(void)
{
	int err;

	muxq_quotas_init(muxq_resources);
	err = muxq_sources_init();
	if (err)
		return err;
	err = muxq_threaded_start();
	if (err)
		goto exit_sources;
	err = muxq_muxers_init(muxq_serve_as_muxer, muxq_queue_put);
	if (err)
		goto exit_threaded;
	err = muxq_sysfs_init(muxq_resources, MUXQ_HAS_EXTENSIONS ?
						      muxq_engine_counters :
						      NULL);
	if (err)
		goto exit_muxers;
	err = MUXQ_HAS_EXTENSIONS ? muxq_engine_module_init() : 0;
	if (err)
		goto exit_sysfs;
	err = MUXQ_HAS_EXTENSIONS ? muxq_sched_module_init() : 0;
	if (err)
		goto exit_engine;
	muxq_runners_init();
	muxq_poll_init();
	err = misc_register(&muxq_device);
	if (err)
		goto exit_runners;
	return 0;

exit_runners:
	muxq_runners_exit();
	if (MUXQ_HAS_EXTENSIONS)
		muxq_sched_module_exit();
exit_engine:
	if (MUXQ_HAS_EXTENSIONS)
		muxq_engine_module_exit();
exit_sysfs:
	muxq_sysfs_exit();
exit_muxers:
	muxq_muxers_exit();
exit_threaded:
	muxq_threaded_stop();
exit_sources:
	muxq_sources_exit();
	return err;
}

static void __exit muxq_exit(void)
{
	misc_deregister(&muxq_device);
	muxq_runners_exit();
	if (MUXQ_HAS_EXTENSIONS) {
		muxq_sched_module_exit();
		muxq_engine_module_exit();
	}
	muxq_sysfs_exit();
	muxq_poll_exit();
	muxq_muxers_exit();
	muxq_threaded_stop();
	muxq_sources_exit();
}

module_init(muxq_init);
module_exit(muxq_exit);

MODULE_DESCRIPTION("One queue of ready work that any thread may take from");
MODULE_LICENSE("GPL");
