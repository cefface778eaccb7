/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Handlers of timers and irq_works that a realtime task must not hold up.
 *
 * They take spinlocks, so on PREEMPT_RT they need a thread. The kernel's own is bound to
 * the CPU, and waits for as long as a realtime task runs there. That may be the very
 * worker that the handler is meant to replace. So the timer or irq_work is a hard one, and
 * only wakes a thread that may run on any CPU.
 *
 * On other kernels the handler runs in the interrupt, and none of this costs anything.
 */
#ifndef _MUXQ_THREADED_H
#define _MUXQ_THREADED_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>

struct muxq_threaded;
typedef void muxq_handler_t(struct muxq_threaded *threaded);

#ifdef CONFIG_PREEMPT_RT

#define MUXQ_TIMER_ABS HRTIMER_MODE_ABS_HARD
#define MUXQ_TIMER_REL HRTIMER_MODE_REL_HARD
#define MUXQ_IRQ_WORK(fn) IRQ_WORK_INIT_HARD(fn)

struct muxq_threaded {
	struct kthread_work work;
	struct kthread_worker *thread;
	muxq_handler_t *handler;
};

int muxq_threaded_start(void);
void muxq_threaded_stop(void);
void muxq_threaded_init(struct muxq_threaded *threaded, unsigned int cpu);
void muxq_threaded_init_urgent(struct muxq_threaded *threaded);

/* Has @handler run. It is the same at each call for one @threaded. */
static inline void muxq_threaded_call(struct muxq_threaded *threaded,
				      muxq_handler_t *handler)
{
	WRITE_ONCE(threaded->handler, handler);
	kthread_queue_work(threaded->thread, &threaded->work);
}

/* Waits for the calls that have been made. */
static inline void muxq_threaded_flush(struct muxq_threaded *threaded)
{
	kthread_flush_work(&threaded->work);
}

#else

#define MUXQ_TIMER_ABS HRTIMER_MODE_ABS
#define MUXQ_TIMER_REL HRTIMER_MODE_REL
#define MUXQ_IRQ_WORK(fn) IRQ_WORK_INIT(fn)

struct muxq_threaded {
};

static inline int muxq_threaded_start(void)
{
	return 0;
}

static inline void muxq_threaded_stop(void)
{
}

static inline void muxq_threaded_init(struct muxq_threaded *threaded,
				      unsigned int cpu)
{
}

static inline void muxq_threaded_init_urgent(struct muxq_threaded *threaded)
{
}

static __always_inline void muxq_threaded_call(struct muxq_threaded *threaded,
					       muxq_handler_t *handler)
{
	handler(threaded);
}

static inline void muxq_threaded_flush(struct muxq_threaded *threaded)
{
}

#endif /* CONFIG_PREEMPT_RT */

/* Stops a timer whose handler, if it begins from now on, will not start it again. */
static inline void muxq_threaded_cancel(struct muxq_threaded *threaded,
					struct hrtimer *timer)
{
	/* One that began earlier may. */
	muxq_threaded_flush(threaded);
	hrtimer_cancel(timer);
	muxq_threaded_flush(threaded);
}

#endif /* _MUXQ_THREADED_H */
