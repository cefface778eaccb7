/* SPDX-License-Identifier: MIT */
/*
 * The interface of muxq_rdma.ko, and what it sends. Applications use
 * <muxq_rdma.h>, and docs/rdma.md has the rules of the wire format.
 *
 * An open of /dev/muxq_rdma is an endpoint. It either listens, or is given to
 * MUXQ_IOC_ATTACH once it has a route or has come from MUXQ_IOC_RDMA_ACCEPT.
 */
#ifndef _UAPI_MUXQ_RDMA_ABI_H
#define _UAPI_MUXQ_RDMA_ABI_H

#include "muxq_abi.h"

/**
 * struct muxq_address - the argument of each ioctl here
 * @bytes: a struct sockaddr_in or sockaddr_in6
 */
struct muxq_address {
	__aligned_u64 bytes[16];
};

/* Returns the address with its port filled in. */
#define MUXQ_IOC_RDMA_LISTEN _IOWR(MUXQ_IOC_TYPE, 0x60, struct muxq_address)
/* Returns the peer's address, and a new fd as its result. */
#define MUXQ_IOC_RDMA_ACCEPT _IOR(MUXQ_IOC_TYPE, 0x61, struct muxq_address)
/* Finds the device and the route that lead to the address. */
#define MUXQ_IOC_RDMA_RESOLVE _IOW(MUXQ_IOC_TYPE, 0x62, struct muxq_address)

#define MUXQ_WIRE_MAGIC 0x4d555851 /* "MUXQ" */
#define MUXQ_WIRE_VERSION 1
#define MUXQ_WIRE_CREDITS_MIN 2
#define MUXQ_WIRE_FRAGMENT_MIN 256
/* Receives that a side keeps posted beyond its credits. */
#define MUXQ_WIRE_SPARE_RECEIVES 5
/* The most credits that a side in a gang lets the other have at a time. */
#define MUXQ_WIRE_LOAN_MAX 256

/**
 * struct muxq_wire_hello - the private data of a request and of its acceptance
 * @magic: MUXQ_WIRE_MAGIC
 * @version: MUXQ_WIRE_VERSION
 * @credits: how many fragments the other side may send at first; 0 if this
 *	side is in a gang, and so lends them when it is asked
 * @fragment: the most data in one
 */
struct muxq_wire_hello {
	__be32 magic;
	__be16 version;
	__be16 credits;
	__be32 fragment;
};

enum muxq_wire_type {
	MUXQ_WIRE_DATA = 1, /* bytes of the stream follow */
	MUXQ_WIRE_CREDITS,
	MUXQ_WIRE_END,
	MUXQ_WIRE_OPEN, /* on iWARP, the side that connects must speak first */
	MUXQ_WIRE_ASK, /* a side in a gang for credits */
	MUXQ_WIRE_RECALL, /* from a side in a gang: spend every credit now */
	MUXQ_WIRE_RETURN, /* spends a credit on nothing */
};

/**
 * struct muxq_wire_header - the start of each SEND
 * @type: an enum muxq_wire_type
 * @credits: given back to the other side
 */
struct muxq_wire_header {
	__be16 type;
	__be16 credits;
};

#endif /* _UAPI_MUXQ_RDMA_ABI_H */
