# SPDX-License-Identifier: GPL-2.0
#
# make lint [FILES="..."]

lint:
	@MAKEFLAGS= scripts/lint $(FILES)

lint-flags:
	@echo $(filter-out -W%,$(USER_CFLAGS)) $(CLI_CFLAGS)

.PHONY: lint lint-flags
