/* SPDX-License-Identifier: MIT */
/*
 * The engine's part of the interface between muxq.ko and libmuxq.
 * Applications use <muxq_engine.h>.
 *
 * MUXQ_IOC_ENGINE_SETUP gives a queue a second mapping:
 *
 *	struct muxq_instructions, one for each engine | the pool
 *
 * A source's instructions go to the engine whose number is the source's index
 * modulo the number of engines. Results come back through the event ring.
 *
 * Memory ordering, continued from muxq_abi.h
 * ==========================================
 *
 * G. Instructing. A writer loads @head with acquire, reserves entries by a
 *    compare-and-swap of @tail, fills them, and exchanges the instruction's
 *    @code last. The engine loads @code with acquire. When it is done, it zeroes
 *    the place of @code in each entry, and stores @head with release.
 *
 * H. Dozing. An engine thread clears @awake, issues a full barrier, and checks
 *    for an instruction. A writer issues a full barrier with its exchange, and
 *    reads @awake or enters a wait. At least one of them sees the other.
 */
#ifndef _UAPI_MUXQ_ENGINE_ABI_H
#define _UAPI_MUXQ_ENGINE_ABI_H

#include "muxq_abi.h"

#define MUXQ_ENGINES_MAX 64
#define MUXQ_BUFFERS_MIN 2
#define MUXQ_BUFFERS_MAX (1U << 16)
#define MUXQ_BUFFER_SIZE_MIN 256
#define MUXQ_BUFFER_SIZE_MAX (1U << 20)
#define MUXQ_POOL_SIZE_MAX (1U << 30)
#define MUXQ_ENGINE_SPIN_MAX 1000000
#define MUXQ_REGIONS_MAX 1024
#define MUXQ_REGION_SIZE_MAX (1ULL << 34)
#define MUXQ_WINDOW_MAX 1024
#define MUXQ_HEADER_MAX 128
#define MUXQ_UNSENT_MAX (1U << 30)
#define MUXQ_TARGETS_MAX 256
#define MUXQ_DELIMITER_MAX 8
/* For one instruction: its parts, their bytes, and those that are in its ring. */
#define MUXQ_PARTS_MAX 64
#define MUXQ_TRANSFER_MAX (1U << 30)
#define MUXQ_INLINE_MAX 4096

/* The region that is the engines' mapping. Registered ones follow it. */
#define MUXQ_REGION_MAPPING 0
/*
 * Any memory of the process, with its address as the offset. Only what sends may
 * name it, and it is copied when the instruction is run.
 */
#define MUXQ_REGION_PROCESS 0xffffffffU

/**
 * struct muxq_part - a piece of memory
 * @region: MUXQ_REGION_*, or a result of MUXQ_IOC_REGISTER
 * @length: in bytes
 * @offset: from the start of the region
 */
struct muxq_part {
	__u32 region;
	__u32 length;
	__aligned_u64 offset;
};

enum muxq_op {
	MUXQ_OP_NOTHING = 1,
	MUXQ_OP_SEND, /* the parts */
	MUXQ_OP_SEND_TO, /* the first part is a struct muxq_sender to send to */
	MUXQ_OP_RECEIVE, /* fill the parts with the next bytes of the stream */
	MUXQ_OP_OFFLOAD, /* a struct muxq_route, the targets' handles, the word */
	MUXQ_OP_PAUSE,
	MUXQ_OP_RESUME,
	MUXQ_OP_SHUTDOWN, /* stop receiving, and close once all has arrived */
	MUXQ_OP_CANCEL, /* the same, but send nothing more */
	/* For RDMA. The first part is a struct muxq_place. Both report. */
	MUXQ_OP_WRITE,
	MUXQ_OP_READ,
	/* The operand's bytes are a body. A part is a struct muxq_frame for after that. */
	MUXQ_OP_REFRAME,
	MUXQ_OP_DRAIN, /* end the input between two requests */
	MUXQ_OP_DETACH, /* give back the input, and close with the socket as it is */
	/* Answers MUXQ_REPORT_ROOM. The operand is errno << 32 | bytes. */
	MUXQ_OP_WROTE,
	MUXQ_NR_OPS,
};

/* Finish one of the source's events: after a send, once it has gone. */
#define MUXQ_INSTRUCTION_FINISH (1U << 0)
/* Report the end of a send. */
#define MUXQ_INSTRUCTION_NOTIFY (1U << 1)
/* Lend a send's pages to the network, and report when they are back. */
#define MUXQ_INSTRUCTION_ZEROCOPY (1U << 2)
/*
 * An event stays unfinished, but gives up its data, and a report may pass the window.
 * For a reframe: what follows is more of the same request.
 */
#define MUXQ_INSTRUCTION_PARTIAL (1U << 3)
/* The end of the stream follows the send. */
#define MUXQ_INSTRUCTION_LAST (1U << 4)
/*
 * The process writes the rest of the send itself, whenever MUXQ_REPORT_ROOM brings it
 * the operand. It answers with EAGAIN while there is more. So a disk holds up no engine.
 */
#define MUXQ_INSTRUCTION_FILE (1U << 5)

/**
 * struct muxq_instruction - what starts an entry, and may run on into others
 * @code: all of the next four, and 0 until the instruction is ready
 * @op: an enum muxq_op
 * @flags: MUXQ_INSTRUCTION_*
 * @nr_slots: how many entries it takes, from 1 to MUXQ_INSTRUCTION_SLOTS_MAX
 * @nr_parts: how many @parts there are
 * @data: with FINISH or PARTIAL, the place of the event's data in the mapping, or 0
 * @source: a handle
 * @cookie: comes back in a report
 * @operand: as the op or a flag says; else 0
 * @parts: the memory, which may point at the rest of the entries
 */
struct muxq_instruction {
	union {
		__u32 code;
		struct {
			__u8 op;
			__u8 flags;
			__u8 nr_slots;
			__u8 nr_parts;
		};
	};
	__u32 data;
	__aligned_u64 source;
	__aligned_u64 cookie;
	__aligned_u64 operand;
	struct muxq_part parts[];
};

#define MUXQ_INSTRUCTION_SLOT_SIZE 64
#define MUXQ_INSTRUCTION_RING_SLOTS 4096
#define MUXQ_INSTRUCTION_SLOTS_MAX 92

/**
 * struct muxq_instructions - one engine's ring, in cache lines by writer
 * @head: the position of the next instruction to run
 * @awake: a thread is watching the ring, so that no system call is needed
 * @tail: the position after the last reserved entry
 * @slots: the entries. An instruction starts at its position modulo
 *	MUXQ_INSTRUCTION_RING_SLOTS, and never wraps: there are spares at the end
 */
struct muxq_instructions {
	/* Written by the engine. */
	__u32 head;
	__u32 awake;
	/* private: */
	__u8 pad0[120];

	/* public: Written by workers. */
	__u32 tail;
	/* private: */
	__u8 pad1[124];
	/* public: */
	__u8 slots[MUXQ_INSTRUCTION_RING_SLOTS + MUXQ_INSTRUCTION_SLOTS_MAX]
		  [MUXQ_INSTRUCTION_SLOT_SIZE];
};

/*
 * An engine's entry in the event ring has a report in place of a handle: this
 * kind above the source's index, and generation 0. Its value has a length in the
 * high half. An errno is positive. All but CLOSED, REFUSED and ROOM must be finished.
 */
#define MUXQ_REPORT_SHIFT 24

enum muxq_report {
	/* Low half of the value; token. */
	MUXQ_REPORT_MESSAGE = 1, /* the data's place; errno << 32 | number */
	MUXQ_REPORT_END, /* errno; 0 */
	MUXQ_REPORT_SENT, /* errno; the cookie */
	MUXQ_REPORT_RECEIVED, /* errno; the cookie */
	MUXQ_REPORT_CLOSED, /* errno; 0 */
	MUXQ_REPORT_REFUSED, /* errno; the cookie. It has no source. */
	MUXQ_REPORT_BODY, /* the data's place; how many bytes are still to come */
	MUXQ_REPORT_ROOM, /* 0; the operand of the send */
};

/**
 * struct muxq_sender - what lies just before a datagram in the pool
 * @address: a struct sockaddr
 * @ip_address: the same, for the families that leave room for the next two
 * @local: the address that it was sent to, and that a reply comes from
 * @interface: the scope of @local, if that is link-local
 * @length: how much of @address is used
 * @local_family: AF_INET or AF_INET6, or 0 if there is no @local
 * @source: who received it; @local means nothing to another
 */
struct muxq_sender {
	union {
		__u8 address[112];
		struct {
			__u8 ip_address[92];
			__u8 local[16];
			__u32 interface;
		};
	};
	__u32 length;
	__u32 local_family;
	__u64 source;
};

enum muxq_frame_kind {
	MUXQ_FRAME_STREAM,
	MUXQ_FRAME_DATAGRAM,
	MUXQ_FRAME_FIXED,
	MUXQ_FRAME_PREFIX,
	MUXQ_FRAME_DELIMITER,
};

/**
 * struct muxq_field - an unsigned number in a message
 * @offset: where it starts
 * @width: 1 to 8 bytes
 * @little_endian: 1, or 0 for big-endian
 */
struct muxq_field {
	__u16 offset;
	__u8 width;
	__u8 little_endian;
};

/**
 * struct muxq_frame - how to cut a source's input into messages
 * @kind: an enum muxq_frame_kind
 * @length: of the longest message, or with FIXED of each one
 * @prefix: with PREFIX, how many bytes follow this field; else 0
 * @adjust: with PREFIX, added to that; else 0
 * @delimiter_length: with DELIMITER, from 1 to MUXQ_DELIMITER_MAX; else 0
 * @delimiter: the bytes that end a message
 */
struct muxq_frame {
	__u32 kind;
	__u32 length;
	struct muxq_field prefix;
	__s32 adjust;
	__u32 delimiter_length;
	__u8 delimiter[MUXQ_DELIMITER_MAX];
};

/* Start as after MUXQ_OP_PAUSE. */
#define MUXQ_ATTACH_PAUSED (1U << 0)
/* Report a reset at once, beside the events that are unfinished. */
#define MUXQ_ATTACH_EARLY_RESET (1U << 1)
/* The process has an event of its own making. Report nothing until that is finished. */
#define MUXQ_ATTACH_HELD (1U << 2)
/* Start as after MUXQ_OP_SHUTDOWN. */
#define MUXQ_ATTACH_CLOSING (1U << 3)
/* The kernel decrypts, and also encrypts, and an end with no alert is an error. */
#define MUXQ_ATTACH_TLS_RX (1U << 4)
#define MUXQ_ATTACH_TLS_TX (1U << 5)
#define MUXQ_ATTACH_TLS_STRICT (1U << 6)
/* The process pumps this socket to the peer's, so the close lingers only on that. */
#define MUXQ_ATTACH_PUMPED (1U << 7)
#define MUXQ_ATTACH_FLAGS 0xffU

/**
 * struct muxq_attach - the argument of MUXQ_IOC_ATTACH
 * @source: a handle whose word exists
 * @fd: a socket, or an endpoint of muxq_rdma.ko
 * @flags: MUXQ_ATTACH_*
 * @frame: how to cut its input
 * @window: how many of its events may be unfinished
 * @max_unsent: how much memory its waiting instructions may take
 * @idle_ms: how long nothing may happen, or 0 for no limit
 * @message_ms: the same for a message that has begun, and does not go on
 * @send_ms: the same for a send
 * @early_length: how many bytes of a stream were read before the attach
 * @early: their address
 * @reserved: must be 0
 */
struct muxq_attach {
	__aligned_u64 source;
	__s32 fd;
	__u32 flags;
	struct muxq_frame frame;
	__u32 window;
	__u32 max_unsent;
	__u32 idle_ms;
	__u32 message_ms;
	__u32 send_ms;
	__u32 early_length;
	__aligned_u64 early;
	__u32 reserved[2];
};

enum muxq_route_op {
	MUXQ_ROUTE_NONE,
	MUXQ_ROUTE_RELAY,
	MUXQ_ROUTE_MIN,
	MUXQ_ROUTE_MAX,
	MUXQ_ROUTE_SUM,
	MUXQ_NR_ROUTES,
};

/* A message that is passed on goes to a worker too. */
#define MUXQ_ROUTE_DELIVER (1U << 0)

/**
 * struct muxq_route - what the engine does with a source's messages
 * @op: an enum muxq_route_op
 * @flags: MUXQ_ROUTE_*
 * @value: for a reduction, the number in the message, which is signed; else 0
 */
struct muxq_route {
	__u32 op;
	__u32 flags;
	struct muxq_field value;
};

/**
 * struct muxq_engine_setup - the argument of MUXQ_IOC_ENGINE_SETUP
 * @engines: how many instruction rings there are
 * @buffers: how many buffers the pool has
 * @buffer_size: a power of two
 * @spin_ns: how long an engine thread polls before it sleeps
 * @max_waiting: how much memory may wait on peers, over all engines
 * @pool_offset: returns where the pool starts in the mapping
 * @map_size: returns the length to map, shared, at MUXQ_ENGINE_MAP_OFFSET
 * @reserved: must be 0
 *
 * A caller whose mapping has failed may ask for the same again. Anything else
 * then fails with EBUSY.
 */
struct muxq_engine_setup {
	__u32 engines;
	__u32 buffers;
	__u32 buffer_size;
	__u32 spin_ns;
	__aligned_u64 max_waiting;
	__u32 pool_offset;
	__u32 map_size;
	__u32 reserved[4];
};

#define MUXQ_ENGINE_MAP_OFFSET (1U << 30)

/**
 * struct muxq_memory - the argument of MUXQ_IOC_REGISTER
 * @address: of writable memory that no file on a disk backs
 * @length: in bytes
 */
struct muxq_memory {
	__aligned_u64 address;
	__aligned_u64 length;
};

/**
 * struct muxq_place - memory of an RDMA peer
 * @address: as the peer's device knows it
 * @key: the remote key
 * @reserved: ignored
 */
struct muxq_place {
	__aligned_u64 address;
	__u32 key;
	__u32 reserved;
};

#define MUXQ_GRANT_READ (1U << 0)
#define MUXQ_GRANT_WRITE (1U << 1)

/**
 * struct muxq_grant - the argument of MUXQ_IOC_GRANT and MUXQ_IOC_REVOKE
 * @source: an RDMA connection
 * @memory: for a grant, registered memory
 * @place: a grant returns it, and a revoke takes its key
 * @access: for a grant, MUXQ_GRANT_*
 * @reserved: must be 0
 */
struct muxq_grant {
	__aligned_u64 source;
	struct muxq_part memory;
	struct muxq_place place;
	__u32 access;
	__u32 reserved;
};

#define MUXQ_IOC_ENGINE_SETUP \
	_IOWR(MUXQ_IOC_TYPE, 0x50, struct muxq_engine_setup)
#define MUXQ_IOC_ATTACH _IOW(MUXQ_IOC_TYPE, 0x51, struct muxq_attach)
/* Pins the memory, and returns the number of its region. */
#define MUXQ_IOC_REGISTER _IOW(MUXQ_IOC_TYPE, 0x52, struct muxq_memory)
/* The argument is a region's number. Its current users keep it pinned. */
#define MUXQ_IOC_UNREGISTER _IO(MUXQ_IOC_TYPE, 0x53)
/* The argument is an engine's number. The caller gives that engine one turn. */
#define MUXQ_IOC_FLUSH _IO(MUXQ_IOC_TYPE, 0x54)
/* The same, but the caller is its thread until ESHUTDOWN. Repeat after a 0. */
#define MUXQ_IOC_DONATE _IO(MUXQ_IOC_TYPE, 0x55)
/* Repeat these two after EAGAIN. */
#define MUXQ_IOC_GRANT _IOWR(MUXQ_IOC_TYPE, 0x56, struct muxq_grant)
#define MUXQ_IOC_REVOKE _IOW(MUXQ_IOC_TYPE, 0x57, struct muxq_grant)

#endif /* _UAPI_MUXQ_ENGINE_ABI_H */
