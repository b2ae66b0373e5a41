# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/bin/gated: private LDLIBS := -nostdlib -static -e gated
