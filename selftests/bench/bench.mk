# SPDX-License-Identifier: GPL-2.0
#
# make bench [ROWS="switch read-*"] [BENCHFLAGS=--alone] [MSR_SAFE_KO=FILE]

bench_objects := $(call objects,selftests/bench) build/obj/selftests/lib/machine.o

$(bench_objects): USER_CFLAGS += -Iselftests -Wno-unused-parameter

build/bench/bench: $(bench_objects) build/libpmcx.so
	@mkdir -p $(@D)
	$(link) $^ -lpapi -pthread -Wl,-rpath,'$$ORIGIN/..'

bench:
ifeq ($(filter --here,$(BENCHFLAGS)),)
	@bash -c '. selftests/vm/lib.sh; require_supported_host; \
		host_packages $$(list_words packaging/packages/build*)'
endif
	@$(MAKE) -s user build/bench/bench
	@set -f && MAKEFLAGS= selftests/bench/run $(BENCHFLAGS) $(ROWS)

.PHONY: bench
