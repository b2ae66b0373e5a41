// SPDX-License-Identifier: LGPL-2.1-or-later
#include <string.h>

#include "common/cli.h"
#include "common/job.h"

bool cli_in_job(void)
{
	return lib_job_variable();
}

int cli_open_lasting(void)
{
	return cli_check(cli_in_job() ? lib_job_fd() : pmcx_open(O_RDWR));
}

char **cli_take_command(int *argc, char **argv)
{
	for (int i = 1; i < *argc; i++) {
		if (strcmp(argv[i], "--") != 0)
			continue;
		if (!argv[i + 1])
			cli_misuse("no command after --");
		*argc = i;
		return argv + i + 1;
	}
	return NULL;
}

int cli_release(int dev, unsigned int classes, int status)
{
	if (!pmcx_msr_release(dev, classes))
		return status;
	cli_warn("%s", pmcx_error());
	return status ?: EXIT_FAILURE;
}
