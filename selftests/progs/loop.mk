# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/bin/loop: private LDLIBS := -nostdlib -static
