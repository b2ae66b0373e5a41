# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/bin/restarts: private LDLIBS := -nostdlib -static
