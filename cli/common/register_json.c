// SPDX-License-Identifier: LGPL-2.1-or-later
/* Apart from register.c, so that a program without JSON does not load Jansson. */
#include "common/cli.h"
#include "common/register.h"

json_t *cli_json_fields(uint32_t msr, uint64_t value)
{
	json_t *fields = cli_allocated(json_object());

	cli_for_each_field(field, msr)
		if (field->kind != PMCX_FIELD_HIDDEN)
			json_object_set_new(fields, field->name,
					    cli_json_hex(pmcx_field_get(field, value)));
	return fields;
}
