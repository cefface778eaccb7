muxq_post(3)

# NAME

muxq_post - queue an event that has no source

# SYNOPSIS

```
#include <muxq.h>

int muxq_post(struct muxq *q, uint64_t token, uint64_t value);
```

# DESCRIPTION

One worker gets an event with _token_ and _value_, *MUXQ_POSTED* in _events_, and a
_source_ of 0. It needs no release. Posts to one queue keep their order.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EAGAIN*
	The queue has _max_posts_ unclaimed, or the user has too many in all.

# SEE ALSO

*muxq_open*(3), *muxq_wait*(3), *muxq*(7)
