muxq_offload(3)

# NAME

muxq_offload - have the engine relay or reduce messages

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_offload(struct muxq *q, muxq_source source,
                 const struct muxq_offload_opts *opts);
```

# DESCRIPTION

Has the engine deal with the messages of _source_, so that no worker gets them. It
replaces the last offload, and NULL turns that off. Attach the source with
*MUXQ_PAUSED* if its first message must not slip past.

Set the _size_ of _opts_, and its _op_:

*MUXQ_OFFLOAD_RELAY*
	Send each message to the _nr_targets_ sources at _targets_, up to 256.

*MUXQ_OFFLOAD_MIN*, *MUXQ_OFFLOAD_MAX*, *MUXQ_OFFLOAD_SUM*
	Fold the signed number of _value_width_ bytes at _value_offset_ into
	\*_word_, atomically. The word is in registered memory. If that changes it,
	relay the message.

With *MUXQ_LITTLE_ENDIAN* in _flags_, the number starts with its lowest byte. With
*MUXQ_DELIVER*, a message that is passed on goes to a worker as well. So does one
that cannot be dealt with, with an _error_: *-EBADMSG* if it is too short.

A slow target holds the source back, and one that has gone is skipped. *MUXQ_END*
comes when all has been passed on.

# RETURN VALUE

0 or a negative errno.

# SEE ALSO

*muxq_attach*(3), *muxq_register*(3), *muxq*(7)
