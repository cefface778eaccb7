// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives the soft RoCE device named "mock" the habits of real adapters. It wraps
 * the driver's verbs, and selftests/rdma/adapter.c steers it by its parameters.
 */
#include <linux/delay.h>
#include <linux/iommu.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#define MOCK_NAME "mock"
#define MOCK_STALL_LIMIT (10 * HZ)
/* What bnxt_re takes from the kernel, whatever it has promised. */
#define MOCK_INLINE_LIMIT 96
#define MOCK_CM_RTU 0x14

static struct ib_device *mock_device;
static typeof(mock_device->ops) driver;
static struct ib_qp *newest_qp;

static char stall[16];
module_param_string(stall, stall, sizeof(stall), 0600);
MODULE_PARM_DESC(stall, "This verb waits, as for slow firmware");
static unsigned int stalled;
module_param(stalled, uint, 0400);
MODULE_PARM_DESC(stalled, "Whether one is waiting");

static bool lose_rtu;
module_param(lose_rtu, bool, 0600);
MODULE_PARM_DESC(lose_rtu, "Spoil the last message of each handshake");

static unsigned int doorbells, requests, fences;
module_param(doorbells, uint, 0600);
module_param(requests, uint, 0600);
module_param(fences, uint, 0600);

static bool mock_stalls(const char *verb)
{
	/* A name that is half written matches no verb. */
	return data_race(sysfs_streq(stall, verb));
}

static void mock_firmware(const char *verb)
{
	unsigned long end = jiffies + MOCK_STALL_LIMIT;

	if (!mock_stalls(verb))
		return;
	WRITE_ONCE(stalled, 1);
	while (mock_stalls(verb) && time_before(jiffies, end))
		msleep(20);
	WRITE_ONCE(stalled, 0);
}

static int mock_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr,
			  struct ib_udata *udata)
{
	mock_firmware("create_qp");
	newest_qp = qp;
	return driver.create_qp(qp, attr, udata);
}

static int mock_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	if (mask & IB_QP_STATE && attr->qp_state == IB_QPS_RTR)
		mock_firmware("modify_qp");
	return driver.modify_qp(qp, attr, mask, udata);
}

static int mock_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	mock_firmware("destroy_qp");
	cmpxchg(&newest_qp, qp, NULL);
	return driver.destroy_qp(qp, udata);
}

static struct ib_mr *mock_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
				   u32 nr_pages)
{
	mock_firmware("alloc_mr");
	return driver.alloc_mr(pd, type, nr_pages);
}

static int mock_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	mock_firmware("dereg_mr");
	return driver.dereg_mr(mr, udata);
}

/* Soft RoCE takes addresses of the kernel, so follow each page as DMA would. */
static int mock_map_mr_sg(struct ib_mr *mr, struct scatterlist *list, int count,
			  unsigned int *offset)
{
	struct device *dev = mr->device->dma_device;
	struct scatterlist *pages, *sg;
	struct iommu_domain *domain;
	int i, nr_pages = 0, ret;
	u32 done, length;

	if (!dev)
		return driver.map_mr_sg(mr, list, count, offset);
	domain = iommu_get_domain_for_dev(dev);
	pages = kcalloc(sg_nents(list), sizeof(*pages), GFP_KERNEL);
	if (!pages)
		return -ENOMEM;
	sg_init_table(pages, sg_nents(list));
	for (i = 0, sg = list; i < count; i++, sg = sg_next(sg)) {
		for (done = 0; done < sg_dma_len(sg); done += length) {
			dma_addr_t dma = sg_dma_address(sg) + done;
			struct scatterlist *page = &pages[nr_pages++];
			void *at = phys_to_virt(
				domain ? iommu_iova_to_phys(domain, dma) : dma);

			length = min_t(u32, sg_dma_len(sg) - done,
				       PAGE_SIZE - offset_in_page(at));
			sg_set_buf(page, at, length);
			sg_dma_address(page) = (uintptr_t)at;
			sg_dma_len(page) = length;
		}
	}
	ret = driver.map_mr_sg(mr, pages, nr_pages, offset);
	kfree(pages);
	return ret == nr_pages ? count : -EIO;
}

static void mock_spoil_rtu(const struct ib_send_wr *wr)
{
	struct ib_mad *mad = (void *)(uintptr_t)wr->sg_list[0].addr;

	/* It starts with the two numbers of its connection. */
	if (mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_CM &&
	    mad->mad_hdr.attr_id == cpu_to_be16(MOCK_CM_RTU))
		memset(mad->data, 0, 2 * sizeof(__be32));
}

static void mock_count(unsigned int *counter)
{
	/* The tests read these only while one queue pair is posting. */
	data_race(++*counter);
}

static int mock_post_send(struct ib_qp *qp, const struct ib_send_wr *first,
			  const struct ib_send_wr **bad)
{
	const struct ib_send_wr *wr;

	if (qp->qp_type != IB_QPT_RC) {
		if (READ_ONCE(lose_rtu))
			mock_spoil_rtu(first);
		return driver.post_send(qp, first, bad);
	}
	mock_count(&doorbells);
	for (wr = first; wr; wr = wr->next) {
		mock_count(&requests);
		if (wr->send_flags & IB_SEND_FENCE)
			mock_count(&fences);
		if (wr->send_flags & IB_SEND_INLINE &&
		    wr->sg_list[0].length > MOCK_INLINE_LIMIT) {
			*bad = first;
			return -EINVAL;
		}
	}
	return driver.post_send(qp, first, bad);
}

static int mock_set_event(const char *text, const struct kernel_param *param)
{
	struct ib_event event = { .device = mock_device,
				  .element.qp = newest_qp };

	if (!newest_qp)
		return -ENODEV;
	event.event = sysfs_streq(text, "established") ? IB_EVENT_COMM_EST :
							 IB_EVENT_QP_FATAL;
	if (newest_qp->event_handler)
		newest_qp->event_handler(&event, newest_qp->qp_context);
	return 0;
}
module_param_call(event, mock_set_event, NULL, NULL, 0200);
MODULE_PARM_DESC(event, "Tell the newest queue pair: established or fatal");

static int mock_set_failover(const char *text, const struct kernel_param *param)
{
	struct net_device *link;

	rtnl_lock();
	link = __dev_get_by_name(&init_net, MOCK_NAME);
	if (link) {
		link->flags |= IFF_MASTER;
		link->priv_flags |= IFF_BONDING;
		call_netdevice_notifiers(NETDEV_BONDING_FAILOVER, link);
		link->priv_flags &= ~IFF_BONDING;
		link->flags &= ~IFF_MASTER;
	}
	rtnl_unlock();
	return link ? 0 : -ENODEV;
}
module_param_call(failover, mock_set_failover, NULL, NULL, 0200);
MODULE_PARM_DESC(failover, "Have the link announce what a bond does");

/* Only grants may be made or revoked meanwhile: the rest has other addresses. */
static int mock_set_dma(const char *text, const struct kernel_param *param)
{
	struct pci_dev *pci = pci_get_class(PCI_CLASS_STORAGE_SATA_AHCI, NULL);
	int err = pci && mock_device ? 0 : -ENODEV;

	if (!err) {
		pci->untrusted = sysfs_streq(text, "untrusted");
		mock_device->dma_device =
			sysfs_streq(text, "virtual") ? NULL : &pci->dev;
	}
	pci_dev_put(pci);
	return err;
}
module_param_call(dma, mock_set_dma, NULL, NULL, 0200);
MODULE_PARM_DESC(dma,
		 "Map for the idle disk controller: pci, untrusted or virtual");

static int mock_add(struct ib_device *device)
{
	if (strcmp(dev_name(&device->dev), MOCK_NAME))
		return -EOPNOTSUPP;
	mock_device = device;
	driver = device->ops;
	device->ops.create_qp = mock_create_qp;
	device->ops.modify_qp = mock_modify_qp;
	device->ops.destroy_qp = mock_destroy_qp;
	device->ops.alloc_mr = mock_alloc_mr;
	device->ops.dereg_mr = mock_dereg_mr;
	device->ops.map_mr_sg = mock_map_mr_sg;
	device->ops.post_send = mock_post_send;
	__module_get(THIS_MODULE);
	return 0;
}

static void mock_remove(struct ib_device *device, void *data)
{
	device->ops.create_qp = driver.create_qp;
	device->ops.modify_qp = driver.modify_qp;
	device->ops.destroy_qp = driver.destroy_qp;
	device->ops.alloc_mr = driver.alloc_mr;
	device->ops.dereg_mr = driver.dereg_mr;
	device->ops.map_mr_sg = driver.map_mr_sg;
	device->ops.post_send = driver.post_send;
	mock_device = NULL;
	module_put(THIS_MODULE);
}

static struct ib_client mock_client = {
	.name = "muxq_mock",
	.add = mock_add,
	.remove = mock_remove,
};

static int __init mock_init(void)
{
	return ib_register_client(&mock_client);
}

static void __exit mock_exit(void)
{
	ib_unregister_client(&mock_client);
}

module_init(mock_init);
module_exit(mock_exit);

MODULE_DESCRIPTION("A slow and fussy RDMA adapter, for muxq's tests");
MODULE_LICENSE("GPL");
