# SPDX-License-Identifier: GPL-2.0

obj-m := pmcx.o

pmcx-y := $(addprefix module/, \
	amd.o buffer.o caps.o client.o intel.o ioctl.o main.o object.o power.o \
	trace.o uptime.o)
pmcx-y += $(addprefix module/counter/, \
	cgroups.o cores.o counter.o cpus.o event.o file.o meter.o moves.o \
	overwrite.o page.o pool.o probe.o progress.o read.o roster.o set.o \
	subtree.o tally.o target.o tasks.o)
pmcx-y += $(addprefix module/msr/, \
	batch.o catalogue.o check.o cpufreq.o gate.o hold.o holders.o init.o \
	lease.o lock.o plan.o pmu.o policy.o qos.o read.o resctrl.o restore.o \
	rules.o shadow.o single.o undo.o write.o)
pmcx-y += $(addprefix module/stream/, \
	file.o post.o ring.o sample.o sampler.o space.o watch.o)

ccflags-y := -std=gnu11 -I$(src)/uapi -I$(src)/module -I$(obj)/module \
	     -DPMCX_VERSION=\"$(file <$(src)/VERSION)\"

# module/probes/NAME.c compiles only against a kernel that has some feature,
# and have.h then defines HAVE_NAME. Distributions backport, so a kernel's
# version says little.
probes := $(patsubst $(src)/%.c,%.probe,$(sort $(wildcard $(src)/module/probes/*.c)))

quiet_cmd_probe = PROBE   $@
      cmd_probe = if $(CC) $(c_flags) -Wno-error -Werror=implicit-function-declaration \
			-Werror=incompatible-pointer-types -fsyntax-only $< 2>/dev/null; then \
			echo "$(pound)define HAVE_$(*F)" | tr a-z A-Z | sed s/DEFINE/define/; \
		  fi >$@

$(obj)/%.probe: $(src)/%.c FORCE
	$(call if_changed,probe)

filechk_have = cat $(real-prereqs)

$(obj)/module/have.h: $(addprefix $(obj)/,$(probes)) FORCE
	$(call filechk,have)

$(addprefix $(obj)/,$(pmcx-y)): $(obj)/module/have.h

targets += $(probes)
clean-files := module/have.h
