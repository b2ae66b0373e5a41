# SPDX-License-Identifier: GPL-2.0
#
# make lint [FILES="..."]

lint:
	@MAKEFLAGS= scripts/lint $(FILES)

.PHONY: lint
