# SPDX-License-Identifier: MIT
#
# muxqctl, and the library that it preloads.

PRELOAD := build/lib/libmuxq_preload.so
PROGRAMS += build/bin/muxqctl $(PRELOAD)

# LIBDIR is where muxqctl looks for that library if it is not in ../lib.
build/obj/tools/muxqctl/%.o: OWN_CFLAGS := -Ilibshim \
	$(if $(LIBDIR),-DLIBDIR='"$(LIBDIR)"')

build/bin/muxqctl: $(call objects,tools/muxqctl/*.c libshim/member.c)
	$(call link,-ljson-c -lncursesw -ltinfo)

# Fortified headers define poll() themselves.
build/obj/libshim/preload/%.o: override CFLAGS += -U_FORTIFY_SOURCE

# The preload hides sched_setaffinity(), and must not call its own to pin a thread.
build/obj/libshim/preload/member.o: libshim/member.c Makefile
	mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -Dsched_setaffinity=own_setaffinity -c -o $@ $<

PRELOAD_LDFLAGS := -shared -Wl,-z,defs,-z,now,-Bsymbolic-functions \
	-Wl,--version-script=libshim/preload/libmuxq_preload.map

$(PRELOAD): $(call objects,libshim/preload/*.c) \
		build/obj/libshim/preload/member.o libshim/preload/libmuxq_preload.map
	mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $(PRELOAD_LDFLAGS) -o $@ $(filter %.o,$^)

# Installing these would start them, so the tests use unpacked copies.
# The order keeps two runs of apt apart.
selftests: build/servers
build/servers: | build/devtools
	tools/packages servers
	tools/packages --unpack $@ nginx memcached

build/chrony:
	tools/packages clock
	tools/packages --unpack $@ chrony
