# SPDX-License-Identifier: MIT
#
# muxqctl, and the servers that its tests run.

PROGRAMS += build/bin/muxqctl

build/obj/tools/muxqctl/%.o: OWN_CFLAGS := -Ilibshim

build/bin/muxqctl: $(call objects,tools/muxqctl/*.c)
	$(call link,-ljson-c -lncursesw -ltinfo)

# Installing these would start them, so the tests use unpacked copies.
# The order keeps two runs of apt apart.
selftests: build/servers
build/servers: | build/devtools
	tools/packages servers
	tools/packages --unpack $@ nginx memcached

build/chrony:
	tools/packages clock
	tools/packages --unpack $@ chrony
