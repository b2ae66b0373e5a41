# SPDX-License-Identifier: GPL-2.0
# The kernel's headers serve both widths, so this needs no multilib package.
$(OUTPUT)/bin/msr32: private LDLIBS := -m32 -fno-pie -fno-stack-protector -nostdlib -static -e start \
				       -idirafter /usr/include/x86_64-linux-gnu
