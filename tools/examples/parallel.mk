# SPDX-License-Identifier: MIT
#
# The parallel programs, and the one that their benchmark adds.

PROGRAMS += $(addprefix build/bin/,muxq-tsp muxq-timewarp muxq-bench-bounds)
CLUSTER := tools/examples/cluster/*.c $(ARGS)

build/bin/muxq-tsp: $(call objects,tools/examples/tsp/*.c $(CLUSTER)) $(LIB)
	$(call link,-lmuxq -lm)

build/bin/muxq-timewarp: $(call objects,tools/examples/timewarp/*.c $(CLUSTER)) $(LIB)
	$(call link,-lmuxq)

build/bin/muxq-bench-bounds: $(call objects,tools/bench/bounds/*.c $(CLUSTER)) $(LIB)
	$(call link,-lmuxq)
