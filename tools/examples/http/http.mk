# SPDX-License-Identifier: MIT
#
# muxq-http. Debian 12 has no library of llhttp, but has its C source in node-llhttp.

PROGRAMS += build/bin/muxq-http

ifneq ($(if $(wildcard /usr/include/llhttp.h),,$(wildcard /usr/share/llhttp/llhttp.c)),)
LLHTTP := $(addprefix build/obj/llhttp/,api.o http.o llhttp.o)
LLHTTP_CFLAGS := -isystem /usr/share/include/llhttp -DLLHTTP_STRICT_MODE=1
endif

build/obj/tools/examples/http/%.o: OWN_CFLAGS := $(LLHTTP_CFLAGS)

build/obj/llhttp/%.o: /usr/share/llhttp/%.c
	echo "  CC      $<"
	mkdir -p $(@D)
	$(CC) $(LLHTTP_CFLAGS) $(CFLAGS) -c -o $@ $<

build/bin/muxq-http: $(call objects,tools/examples/http/*.c $(ARGS)) $(LLHTTP) $(LIB)
	$(call link,-lmuxq $(if $(LLHTTP),,-lllhttp) -lssl -lcrypto)

.PHONY: test-browser

test-browser:
	tools/packages build browser
	$(MAKE) $(JOBS) build/bin/muxq-http
	selftests/browser/chromium.sh
