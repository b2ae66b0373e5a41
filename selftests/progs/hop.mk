# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/bin/hop: private LDLIBS := -nostdlib -static
