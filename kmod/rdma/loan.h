/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_LOAN_H
#define _MUXQ_RDMA_LOAN_H

#include "channel.h"
#include "lender.h"

struct muxq_loan {
	struct muxq_borrower borrower;
	struct mem_cgroup *memcg; /* pays for what is saved */
	u32 borrowed; /* for credits, given or owed, and for unread data */
	u32 saved;
	bool asked; /* by the peer's last message, or by its data */
	bool recalling, recall_sent;
	unsigned long deadline; /* of the recall */
	s64 spent; /* all the credits that the peer has ever used */
	/* How many it had been given before each of the last two notices. */
	s64 notices[2];
};

static inline u32 muxq_loan_share(const struct muxq_loan *loan)
{
	return READ_ONCE(loan->borrower.share);
}

int muxq_loan_create(struct muxq_channel *channel);
void muxq_loan_destroy(struct muxq_channel *channel);
void muxq_loan_release(struct muxq_channel *channel,
		       struct muxq_receive *receive);
void muxq_loan_note(struct muxq_channel *channel, u16 type,
		    struct muxq_receive *receive);
void muxq_loan_save(struct muxq_channel *channel);
void muxq_loan_collect(struct muxq_channel *channel);

#endif /* _MUXQ_RDMA_LOAN_H */
