# SPDX-License-Identifier: GPL-2.0
#
# Targets that boot the rig. They build what they need themselves.

JOBS ?= $(shell nproc)

test:
	@MAKEFLAGS= selftests/vm/test -j $(JOBS) $(TESTS)

demo:
	@MAKEFLAGS= selftests/vm/run --file selftests/vm/demo ./demo

.PHONY: test demo
