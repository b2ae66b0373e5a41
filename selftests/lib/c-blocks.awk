# SPDX-License-Identifier: GPL-2.0
#
# awk -v dir=DIR -f c-blocks.awk PAGE...: write each block of C in the Markdown to DIR/PAGE:LINE.c.

/^```/ { block = "" }
block { print >block }
/^```c$/ { block = dir "/" parts[split(FILENAME, parts, "/")] ":" FNR ".c" }
