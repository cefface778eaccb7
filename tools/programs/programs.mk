# SPDX-License-Identifier: MIT
#
# The larger programs: two servers, and two parallel programs.

PROGRAMS += $(addprefix build/bin/muxq-,http kv kv-client timewarp tsp)
ARGS := tools/programs/args.c
CLUSTER := tools/programs/cluster/*.c $(ARGS)
KV := tools/programs/kv

build/bin/muxq-kv: $(call objects,$(KV)/*.c $(ARGS)) $(VERBS_LIB)
	$(call link,-lmuxq_verbs -lmuxq $(VERBS_LIBS) -lxxhash)

build/bin/muxq-kv-client: $(call objects,$(KV)/client/*.c $(KV)/stream.c $(ARGS))
	$(call link,$(VERBS_LIBS))

build/bin/muxq-tsp: $(call objects,tools/programs/tsp/*.c $(CLUSTER)) $(LIB)
	$(call link,-lmuxq -lm)

build/bin/muxq-timewarp: $(call objects,tools/programs/timewarp/*.c $(CLUSTER)) $(LIB)
	$(call link,-lmuxq)

# Debian 12 has no library of llhttp, but has its C source in node-llhttp.
ifneq ($(if $(wildcard /usr/include/llhttp.h),,$(wildcard /usr/share/llhttp/llhttp.c)),)
LLHTTP := $(addprefix build/obj/llhttp/,api.o http.o llhttp.o)
LLHTTP_CFLAGS := -isystem /usr/share/include/llhttp -DLLHTTP_STRICT_MODE=1
endif

build/obj/tools/programs/http/%.o: OWN_CFLAGS := $(LLHTTP_CFLAGS)

build/obj/llhttp/%.o: /usr/share/llhttp/%.c
	echo "  CC      $<"
	mkdir -p $(@D)
	$(CC) $(LLHTTP_CFLAGS) $(CFLAGS) -c -o $@ $<

build/bin/muxq-http: $(call objects,tools/programs/http/*.c $(ARGS)) $(LLHTTP) $(LIB)
	$(call link,-lmuxq $(if $(LLHTTP),,-lllhttp) -lssl -lcrypto)

.PHONY: test-browser

test-browser:
	tools/packages build browser
	$(MAKE) $(JOBS) build/bin/muxq-http
	selftests/browser/chromium.sh
