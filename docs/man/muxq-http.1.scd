muxq-http(1)

# NAME

muxq-http - an HTTP/1.1 file server and proxy

# SYNOPSIS

*muxq-http* [_OPTION_]... *--root* _DIR_

*muxq-http* [_OPTION_]... *--proxy* _HOST_:_PORT_

# DESCRIPTION

*muxq-http* is an example of the engine of *muxq*(7). It does keep-alive, pipelining,
Expect, and bodies of any length, chunked or not. A head may have 32 KiB and 128
fields. It has no HTTP/2, upgrades, compression, authentication or access log.

SIGINT or SIGTERM closes idle connections and lets the requests in progress end, for
up to the timeout. A second signal stops it at once.

# OPTIONS

*--root* _DIR_
	Answer GET and HEAD with the files under _DIR_, hidden ones too, with one byte
	range and conditions. A directory gives its index.html. Neither ".." nor a
	link leads out of _DIR_, and no absolute link is followed.

*--proxy* _HOST_:_PORT_
	Pass each request on, over a plain TCP connection of its own, with
	X-Forwarded-For and X-Forwarded-Proto. An IPv6 address goes in brackets.

*--port* _N_
	By default 8080. 0 picks a free one, which the first line of output names.

*--bind* _ADDRESS_
	Where to listen; by default 127.0.0.1.

*--cert* _FILE_ *--key* _FILE_
	Speak TLS 1.2 and 1.3, with this chain and key in PEM.

*--timeout* _SECONDS_
	For a peer that is idle, stops in a request or does not read, and for a stop.
	1 to 86,400; by default 60.

*--workers* _N_
	1 to 4,096; by default one for each CPU.

*--help*
	Print the options.

# EXIT STATUS

0 after a stop, 2 for a mistake in the options, and 1 for any other failure.

# SEE ALSO

*muxq-echo*(1), *muxq-kv*(1), *muxq_openssl*(3), *muxq*(7)
