// SPDX-License-Identifier: LGPL-2.1-or-later
/* C++ and Rust names. libiberty's header clashes with common/cli.h. */
#include <libiberty/demangle.h>

#include "common/symbols.h"

const char *symbol_name(struct symbol *symbol)
{
	if (!symbol->shown)
		symbol->shown = cplus_demangle(symbol->name, DMGL_AUTO) ?: symbol->name;
	return symbol->shown;
}
