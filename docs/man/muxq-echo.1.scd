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

*muxq-rpc serve* has eight workers serve the calls of one connection at once, on
loopback. Replies go as they are ready, or with *in-order* in the order of their
calls. *muxq-rpc call* makes a call that takes each _MILLISECONDS_, up to 10,000, and
prints the replies as they come.

*muxq-pipeline* runs three stages on the cores of _GROUP_. One stage at a time is slow,
for a phase of _MILLISECONDS_. It prints each stage's backlog and cores.

# SEE ALSO

*muxq-http*(1), *muxq-kv*(1), *muxqctl*(1), *muxq*(7)
