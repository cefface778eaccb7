muxq-echo(1)

# NAME

muxq-echo, muxq-rpc, muxq-pipeline - small examples of muxq

# SYNOPSIS

*muxq-echo* _PORT_

*muxq-rpc serve* _PORT_ [*in-order*]

*muxq-rpc call* _PORT_ _MILLISECONDS_...

*muxq-pipeline* _GROUP_ [_MILLISECONDS_]

# DESCRIPTION

*muxq-echo* is a threaded echo server on loopback.

*muxq-rpc serve* listens on loopback, and has eight workers serve the calls of one connection in
parallel. Replies are sent as they become ready or, with *in-order*, in the order of the calls.
*muxq-rpc call* makes one call for each argument, which takes that many _MILLISECONDS_, up to
10,000. It prints the replies as they arrive.

*muxq-pipeline* runs a pipeline of three stages on the cores of _GROUP_. In each phase, which lasts
_MILLISECONDS_ (by default 2,000), a different stage is slow. It prints each stage's backlog and
cores.

# SEE ALSO

*muxq-http*(1), *muxq-kv*(1), *muxqctl*(1), *muxq*(7)
