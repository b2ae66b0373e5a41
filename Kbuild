# SPDX-License-Identifier: GPL-2.0

obj-m := pmcx.o

sources := $(wildcard $(src)/module/*.c $(addprefix $(src)/module/,counter/*.c msr/*.c stream/*.c))
pmcx-y := $(patsubst $(src)/%.c,%.o,$(sort $(sources)))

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
