// SPDX-License-Identifier: GPL-2.0
/* The PMU model's private CPUID leaf, for shell tests and the rig. */
#include <ctype.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vm/model/leaf.h"

static const char usage[] =
	"usage: modelctl meter              instructions, MSR accesses, RDPMCs, IPIs\n"
	"       modelctl retired CPU        its instructions in user mode and in the kernel\n"
	"       modelctl fault MSR N        fault the Nth coming access; 0 disarms\n"
	"       modelctl power SCALE        multiply the power drawn\n"
	"       modelctl traffic SCALE      multiply the bandwidth counts\n"
	"       modelctl blind 1|0          make ABMC_CFG read as 0, or not\n"
	"       modelctl stick MASK         keep those core counters from counting\n"
	"       modelctl trespasses MODULE  list and forget accesses past a closed gate";

static uint32_t number(const char *text)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 0);

	if (end == text || *end || value > UINT32_MAX)
		errx(2, "not a 32-bit value: %s", text);
	return value;
}

static uint64_t trespass_word(uint32_t n, size_t offset)
{
	return model_call(MODEL_TRESPASS, n, offset / sizeof(uint64_t));
}

#define TRESPASS(n, field) trespass_word(n, __builtin_offsetof(struct model_trespass, field))

static bool find_module(const char *module, uint64_t *start, uint64_t *size)
{
	FILE *list = fopen("/proc/modules", "re");
	bool found = false;
	char name[64];

	if (!list)
		err(2, "/proc/modules");
	while (!found && fscanf(list, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64 "%*[^\n]",
				name, size, start) == 3)
		found = !strcmp(name, module);
	fclose(list);
	return found;
}

/*
 * Whether @address is in a function of @module, and which. A module's sections
 * lie apart, so other modules can be within its size from its start.
 */
static bool find_function(const char *module, uint64_t address, char *function)
{
	FILE *list = fopen("/proc/kallsyms", "re");
	char line[1024], name[512], owner[64], type;
	uint64_t start, nearest = 0;
	bool found = false;

	if (!list)
		err(2, "/proc/kallsyms");
	while (fgets(line, sizeof(line), list)) {
		if (sscanf(line, "%" SCNx64 " %c %511s [%63[^]]", &start, &type, name, owner) < 4 ||
		    start > address || start < nearest)
			continue;
		nearest = start;
		found = tolower(type) == 't' && !strcmp(owner, module);
		snprintf(function, sizeof(name), "%s", name);
	}
	fclose(list);
	return found;
}

static int list_trespasses(const char *module)
{
	uint64_t start, size;
	char function[512];
	int status = 0;

	if (!find_module(module, &start, &size))
		return 0;
	for (uint32_t n = 0; TRESPASS(n, msr); n++) {
		for (int i = 0; i < MODEL_TRACE_WORDS; i++) {
			uint64_t address = TRESPASS(n, trace[i]);

			if (address - start >= size || !find_function(module, address, function))
				continue;
			printf("%s [%s] %s MSR %#" PRIx64 ", whose gate is off\n", function, module,
			       TRESPASS(n, write) ? "wrote" : "read", TRESPASS(n, msr));
			status = 1;
			break;
		}
	}
	model_call(MODEL_FORGIVE, 0, 0);
	return status;
}

static void print_meter(void)
{
	for (int cost = 0; cost < MODEL_COSTS; cost++)
		printf("%" PRIu64 "%c", model_call(MODEL_METER, cost, 0),
		       cost == MODEL_COSTS - 1 ? '\n' : ' ');
}

int main(int argc, char **argv)
{
	if (!model_present())
		errx(2, "this is not the rig");

	if (argc == 3 && !strcmp(argv[1], "trespasses"))
		return list_trespasses(argv[2]);
	if (argc == 2 && !strcmp(argv[1], "meter"))
		print_meter();
	else if (argc == 3 && !strcmp(argv[1], "retired"))
		printf("%" PRIu64 " %" PRIu64 "\n", model_call(MODEL_RETIRED, number(argv[2]), 1),
		       model_call(MODEL_RETIRED, number(argv[2]), 0));
	else if (argc == 4 && !strcmp(argv[1], "fault"))
		printf("%" PRIu64 "\n", model_call(MODEL_FAULT, number(argv[2]), number(argv[3])));
	else if (argc == 3 && !strcmp(argv[1], "power"))
		model_call(MODEL_POWER_SCALE, number(argv[2]), 0);
	else if (argc == 3 && !strcmp(argv[1], "traffic"))
		model_call(MODEL_TRAFFIC_SCALE, number(argv[2]), 0);
	else if (argc == 3 && !strcmp(argv[1], "blind"))
		model_call(MODEL_BLIND, number(argv[2]), 0);
	else if (argc == 3 && !strcmp(argv[1], "stick"))
		model_call(MODEL_STICK, number(argv[2]), 0);
	else
		errx(2, "%s", usage);
	return 0;
}
