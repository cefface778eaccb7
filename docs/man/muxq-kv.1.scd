muxq-kv(1)

# NAME

muxq-kv, muxq-kv-client - a key-value server on TCP and RDMA, and its RDMA client

# SYNOPSIS

*muxq-kv* [_OPTION_]...

*muxq-kv-client* [_OPTION_]... _HOST_

# DESCRIPTION

*muxq-kv* is an example of *muxq*(7) that speaks the protocol of Redis, as RESP2 or
RESP3. It has no authentication, no persistence and no limit on what it stores.
SIGINT and SIGTERM stop it.

*muxq-kv-client* sends SET and GET over RDMA, checks each reply, and prints the rate.

# COMMANDS

Strings
	GET, MGET, SET, MSET, SETNX, SETEX, PSETEX, INCR, INCRBY, DECR and DECRBY.

Keys
	EXISTS, DEL, UNLINK, FLUSHDB, FLUSHALL, TTL and PTTL; EXPIRE and PEXPIRE,
	without options.

Transactions
	MULTI, EXEC and DISCARD, but not WATCH. EXEC is atomic. A client may queue
	64 MiB: the bytes of the arguments, and 64 more for each argument and each
	command. A command that is refused as it is queued, for that or any other
	reason, makes EXEC fail and run nothing.

Connections
	HELLO, without AUTH; CLIENT SETINFO, SETNAME, GETNAME and ID; SELECT 0; INFO,
	PING, ECHO and QUIT.

# OPTIONS OF THE SERVER

*--port* _N_
	By default 6379. 0 picks a free one, which the first line of output names.

*--workers* _N_
	1 to 4,096; by default one for each CPU.

*--bind* _HOST_
	Where to listen on TCP; by default 127.0.0.1.

*--rdma* _HOST_
	Also listen on RDMA, at this address and the same port.

*--io* *sockets*|*engine*
	Whether workers, by default, or the engine receive and send on TCP.

*--engines* _N_
	Engine threads, up to 64; by default none.

*--max-unsent* _N_
	MiB of replies that may wait for all clients together; by default 512. Beyond
	that, those that have left the most unread for longest are disconnected.

# OPTIONS OF THE CLIENT

*--port* _N_
	By default 6379.

*--clients* _N_, *--requests* _N_, *--size* _N_
	Connections, requests on each, and bytes in a value; by default 4, 1,000
	and 64.

*--pipe*
	Instead, send standard input, which should end with QUIT, and print the replies.

# SEE ALSO

*muxq-echo*(1), *muxq*(7)
