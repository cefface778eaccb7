muxq-kv(1)

# NAME

muxq-kv, muxq-kv-client - a key-value server on TCP and RDMA, and its RDMA client

# SYNOPSIS

*muxq-kv* [_OPTION_]...

*muxq-kv-client* [_OPTION_]... _HOST_

# DESCRIPTION

*muxq-kv* is an example server for *muxq*(7) that speaks RESP2 and RESP3, the protocols of Redis.
redis-cli, redis-py, ioredis and node-redis work with it at their default settings. It has no
authentication, no persistence and no limit on how much it stores. SIGINT and SIGTERM stop it.

*muxq-kv-client* uses libibverbs directly. It sends SET and GET alternately over RDMA, checks each
reply, and prints the rate. Each RDMA connection pins 160 KiB at each end.

# COMMANDS

Commands may be sent as arrays or inline, and may be pipelined. Each is atomic, and has the replies
and errors of Redis 7.0. All values are strings. There is no WATCH, KEYS, SCAN, scripting or
publishing. There is no CONFIG either, which makes redis-benchmark print a warning.

Strings
	GET, MGET, SET, MSET, SETNX, SETEX and PSETEX. SET takes NX, XX, GET, EX, PX, EXAT, PXAT and
	KEEPTTL. INCR, INCRBY, DECR and DECRBY work on signed 64-bit numbers, and overflow is an
	error.

Keys
	EXISTS, DEL, UNLINK, FLUSHDB, FLUSHALL, TTL and PTTL, and EXPIRE and PEXPIRE without
	options. An expired key's memory is freed when the key is next used.

Transactions
	MULTI, EXEC and DISCARD. EXEC is atomic, and locks the whole store while it runs. If a
	command is refused while it is being queued, EXEC fails and runs nothing. A command that
	fails while it runs does not stop the others.

Connections
	PING, ECHO, QUIT and SELECT 0. HELLO takes version 2 or 3 and SETNAME, but not AUTH, and
	reports the server as muxq-kv 7.0.0. CLIENT takes SETNAME, GETNAME, ID, and the SETINFO of
	Redis 7.2, which is checked but not stored. INFO reports only redis_version, redis_mode,
	loading and role.

# LIMITS

A key or a value may have 64 MiB. A request may have 1,048,576 words and 512 MiB, or 64 KiB if it is
inline. A request that is malformed or over a limit gets a protocol error, and its connection is
closed.

A transaction may have 64 MiB, counting the bytes of its arguments plus 64 for each argument and
each command. The command that would exceed this is refused, and the queued commands are freed.

After 256 KiB of work for one client, the server moves on to the other ready clients. If a client
has 128 MiB of unsent replies, its further requests wait. Replies refer to large values instead of
copying them.

# OPTIONS OF THE SERVER

*--port* _N_
	The default is 6379. With 0, a free port is chosen and named in the first line of output.

*--workers* _N_
	From 1 to 4,096, and by default one for each CPU.

*--bind* _HOST_
	The address to listen on for TCP. The default is 127.0.0.1.

*--rdma* _HOST_
	Also listen for RDMA, at this address and the same port.

*--io* *sockets*|*engine*
	Whether workers receive and send on TCP themselves, which is the default, or use the engine.

*--engines* _N_
	The number of engine threads: up to 64, and by default none.

*--max-unsent* _N_
	How many MiB of replies may be unsent over all clients, by default 512. Beyond that, the
	server disconnects the clients that have left the most unread for the longest.

# OPTIONS OF THE CLIENT

*--port* _N_
	The default is 6379.

*--clients* _N_, *--requests* _N_, *--size* _N_
	The number of connections, of requests on each, and of bytes in a value. The defaults are 4,
	1,000 and 64.

*--pipe*
	Send standard input instead, and print the replies. The input should end with QUIT.

# SEE ALSO

*muxq-echo*(1), *muxq*(7)
