muxq_version(3)

# NAME

muxq_version - the version of the library

# SYNOPSIS

```
#include <muxq.h>

unsigned int muxq_version(void);
```

# DESCRIPTION

*muxq_version*() returns the version of the library in use, and the macro *MUXQ_VERSION* is the
version of the header. Both have the form 0xMMmmpp, for major, minor and patch. Version 0.2 is
0x000200, and a later version compares greater.

# SEE ALSO

*muxq_backend*(3), *muxq*(7)
