# SPDX-License-Identifier: MIT
#
# muxqctl, and the servers that its tests run.

PROGRAMS += build/bin/muxqctl

build/obj/tools/muxqctl/%.o: OWN_CFLAGS := -I.

build/bin/muxqctl: $(call objects,tools/muxqctl/*.c)
	$(call link,-ljson-c -lncursesw -ltinfo)

# Installing these would start them, so the tests use unpacked copies.
# The order keeps two runs of apt apart.
selftests: build/servers
build/servers: | build/devtools
	tools/packages servers
	tools/packages --unpack $@ nginx memcached

build/tenants:
	tools/packages --unpack $@ caddy postgresql-15

.PHONY: test-tenants
test-tenants:
	tools/packages build guest servers tenants
	$(MAKE) build/tenants build/java/bench/TomcatServer.class
	$(MAKE) $(JOBS) user
	tools/vm/run --timeout 1200 selftests/tenants/in-guest

build/chrony:
	tools/packages clock
	tools/packages --unpack $@ chrony
