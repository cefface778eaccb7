# SPDX-License-Identifier: MIT
# The fuzzer of the modules.

MINUTES ?= 60

# A step does not care whether its call has worked.
build/obj/selftests/fuzz/%.o: CPPFLAGS += -Wno-unused-result

build/selftests/fuzz: $(call objects,selftests/fuzz/*.c selftests/lib/*.c) $(VERBS_LIB)
	$(call link,-lmuxq_verbs -lmuxq $(VERBS_LIBS))

selftests: build/selftests/fuzz

.PHONY: fuzz
fuzz:
	tools/packages build guest kernel
	$(MAKE) $(JOBS) build/selftests/fuzz
	mkdir -p build/fuzz
	MUXQ_BACKEND=kernel MUXQ_TEST_SEED=$${MUXQ_TEST_SEED:-$$$$} tools/vm/run \
		--kernel debug --rdma --writable build/fuzz \
		--timeout $$(($(MINUTES) * 60 + 600)) -- \
		build/selftests/fuzz -d build/fuzz -s $$(($(MINUTES) * 60))
