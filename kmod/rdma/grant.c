// SPDX-License-Identifier: GPL-2.0-only
/* Memory that the peer may read or write: a memory region for each grant. */
#include <linux/dma-map-ops.h>
#include <linux/iommu.h>
#include <linux/random.h>
#include <linux/scatterlist.h>

#include "grant.h"
#include "outbound.h"

#define MUXQ_GRANT_PAGES 4096

struct muxq_grant_mr {
	struct list_head link;
	struct muxq_region *region;
	struct sg_table pages;
	bool mapped;
	struct rdma_cgroup *cgroup;
	struct ib_mr *mr;
	u32 key;
	u32 size; /* of the memory that it is charged for */
	u64 ticket; /* the device refers to the MR until this has completed */
};

/* Whether the device sees the very byte @at through @dma, with no sync. */
static bool muxq_dma_is_shared(struct device *dev, dma_addr_t dma,
			       const void *at)
{
	struct iommu_domain *domain;

	if (!dma_need_sync(dev, dma))
		return true;
	/*
	 * Behind an IOMMU that may only mean that the kernel has not checked: for
	 * every mapping before Linux 6.10, and since then once any has bounced.
	 */
	domain = iommu_get_domain_for_dev(dev);
	return domain && iommu_is_dma_domain(domain) &&
	       dev_is_dma_coherent(dev) &&
	       iommu_iova_to_phys(domain, dma) ==
		       page_to_phys(muxq_page_of(at)) + offset_in_page(at);
}

/* Nothing says when the peer comes, so a grant can never be synced. */
static bool muxq_pages_are_shared(struct ib_device *device,
				  struct sg_table *pages, const void *at)
{
	struct scatterlist *sg;
	int i;

	if (ib_uses_virt_dma(device))
		return true;
	/* What bounces is a segment of its own. */
	for_each_sgtable_dma_sg(pages, sg, i) {
		if (!muxq_dma_is_shared(device->dma_device, sg_dma_address(sg),
					at))
			return false;
		at += sg_dma_len(sg);
	}
	return true;
}

static int muxq_grant_mr_map(struct muxq_channel *channel,
			     struct muxq_grant_mr *grant,
			     const struct kvec *memory, u32 nr_pages)
{
	u32 size = nr_pages * (sizeof(struct scatterlist) + sizeof(u64));
	size_t done = 0;
	struct scatterlist *sg;
	struct ib_mr *mr;
	int i, err;

	/* The table, and the driver's own list of the pages. */
	if (!muxq_machine_charge(channel->conn->engine->machine, size))
		return -EDQUOT;
	grant->size = size;
	err = sg_alloc_table(&grant->pages, nr_pages, MUXQ_GFP);
	if (err)
		return err;
	for_each_sgtable_sg(&grant->pages, sg, i) {
		void *at = memory->iov_base + done;
		u32 length = min(memory->iov_len - done,
				 PAGE_SIZE - offset_in_page(at));

		sg_set_page(sg, muxq_page_of(at), length, offset_in_page(at));
		done += length;
	}
	err = ib_dma_map_sgtable_attrs(channel->device, &grant->pages,
				       DMA_BIDIRECTIONAL, 0);
	if (err)
		return err;
	grant->mapped = true;
	if (!muxq_pages_are_shared(channel->device, &grant->pages,
				   memory->iov_base))
		return -EOPNOTSUPP;

	mr = ib_alloc_mr(channel->pd, IB_MR_TYPE_MEM_REG, nr_pages);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	grant->mr = mr;
	if (ib_map_mr_sg(mr, grant->pages.sgl, grant->pages.nents, NULL,
			 PAGE_SIZE) != (int)grant->pages.nents)
		return -EIO;
	/* The peer is not to learn an address of this machine. */
	mr->iova = offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, get_random_u32());
	return 0;
}

static void muxq_grant_mr_destroy(struct muxq_channel *channel,
				  struct muxq_grant_mr *grant)
{
	if (grant->mr)
		ib_dereg_mr(grant->mr);
	muxq_object_uncharge(grant->cgroup, channel->device);
	/* If it was refused for bouncing, a sync would write old bytes over the pages. */
	if (grant->mapped)
		ib_dma_unmap_sgtable_attrs(channel->device, &grant->pages,
					   DMA_BIDIRECTIONAL,
					   DMA_ATTR_SKIP_CPU_SYNC);
	sg_free_table(&grant->pages);
	muxq_stream_put_region(grant->region);
	list_del(&grant->link);
	muxq_machine_uncharge(channel->conn->engine->machine, grant->size);
	kfree(grant);
	muxq_uncharge(channel->endpoint->quota, &muxq_user_grants, 1);
}

static int muxq_grant_mr_post(struct muxq_channel *channel,
			      struct muxq_grant_mr *grant,
			      struct muxq_grant *args)
{
	struct muxq_endpoint *endpoint = channel->endpoint;
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = grant->mr,
		.key = grant->mr->rkey,
	};
	int err;

	if (args->access & MUXQ_GRANT_READ)
		wr.access |= IB_ACCESS_REMOTE_READ;
	if (args->access & MUXQ_GRANT_WRITE)
		wr.access |= IB_ACCESS_REMOTE_WRITE | IB_ACCESS_LOCAL_WRITE;
	args->place = (struct muxq_place){ grant->mr->iova, wr.key };
	grant->key = wr.key;

	mutex_lock(&endpoint->mutex);
	err = muxq_outbound_state(channel);
	grant->ticket = channel->posted + 1;
	if (!err)
		muxq_outbound_post(channel, &wr.wr, (struct muxq_send){}, true);
	mutex_unlock(&endpoint->mutex);
	return err;
}

static int muxq_grant_mr_create(struct muxq_channel *channel,
				struct muxq_region *region,
				const struct kvec *memory,
				struct muxq_grant *args)
{
	u32 nr_pages =
		PFN_UP(offset_in_page(memory->iov_base) + memory->iov_len);
	struct muxq_quota *quota = channel->endpoint->quota;
	struct muxq_grant_mr *grant;
	int err;

	/* Only a grant takes the last ticket, so room lasts while the control is held. */
	mutex_lock(&channel->endpoint->mutex);
	err = muxq_outbound_state(channel);
	if (!err && muxq_tickets_left(channel) < 0)
		err = -EAGAIN;
	mutex_unlock(&channel->endpoint->mutex);
	if (err)
		return err;
	if (nr_pages > min_t(u32, MUXQ_GRANT_PAGES,
			     channel->device->attrs.max_fast_reg_page_list_len))
		return -E2BIG;
	if (!muxq_charge(quota, &muxq_user_grants, 1))
		return -EDQUOT;
	grant = kzalloc(sizeof(*grant), MUXQ_GFP);
	if (!grant) {
		muxq_uncharge(quota, &muxq_user_grants, 1);
		return -ENOMEM;
	}
	refcount_inc(&region->refs);
	grant->region = region;
	list_add_tail(&grant->link, &channel->grants);

	err = muxq_object_charge(&grant->cgroup, channel->device);
	if (!err)
		err = muxq_grant_mr_map(channel, grant, memory, nr_pages);
	if (!err)
		err = muxq_grant_mr_post(channel, grant, args);
	if (err)
		muxq_grant_mr_destroy(channel, grant);
	return err;
}

/**
 * muxq_grant_create() - the transport's grant operation
 * @file: an endpoint that is or was attached
 * @region: holds the memory
 * @memory: the memory
 * @args: the user's arguments, which get the result
 *
 * Return: 0 or a negative errno.
 */
int muxq_grant_create(struct file *file, struct muxq_region *region,
		      const struct kvec *memory, struct muxq_grant *args)
{
	struct muxq_endpoint *endpoint = file->private_data;
	int err = -ENOENT;

	if (mutex_lock_killable(&endpoint->control))
		return -EINTR;
	if (endpoint->channel)
		err = muxq_grant_mr_create(endpoint->channel, region, memory,
					   args);
	mutex_unlock(&endpoint->control);
	return err;
}

static int muxq_grant_mr_revoke(struct muxq_channel *channel, u32 key)
{
	struct muxq_grant_mr *grant;
	bool registered;

	list_for_each_entry(grant, &channel->grants, link) {
		if (grant->key != key)
			continue;
		mutex_lock(&channel->endpoint->mutex);
		registered = grant->ticket <= channel->completed;
		mutex_unlock(&channel->endpoint->mutex);
		if (!registered)
			return -EAGAIN;
		muxq_grant_mr_destroy(channel, grant);
		return 0;
	}
	/* The end of the connection has revoked them all. */
	return channel->error ? 0 : -ENOENT;
}

/**
 * muxq_grant_revoke() - the transport's revoke operation
 * @file: an endpoint that is or was attached
 * @key: any number
 *
 * Return: 0, -ENOENT, -EINTR, or -EAGAIN while the grant is still being made.
 */
int muxq_grant_revoke(struct file *file, u32 key)
{
	struct muxq_endpoint *endpoint = file->private_data;
	int err = -ENOENT;

	if (mutex_lock_killable(&endpoint->control))
		return -EINTR;
	if (endpoint->channel)
		err = muxq_grant_mr_revoke(endpoint->channel, key);
	mutex_unlock(&endpoint->control);
	return err;
}

/**
 * muxq_grants_destroy() - revoke all of a channel's grants
 * @channel: a channel whose queue pair has gone
 */
void muxq_grants_destroy(struct muxq_channel *channel)
{
	struct muxq_grant_mr *grant, *next;

	list_for_each_entry_safe(grant, next, &channel->grants, link)
		muxq_grant_mr_destroy(channel, grant);
}
