# SPDX-License-Identifier: GPL-2.0
#
# make -C selftests KSRC=DIR [all | run_tests | install INSTALL_PATH=DIR]
# KSRC is a kernel source tree, 6.12 or later, for the harness and lib.mk.

ifeq ($(KSRC),)
$(error Set KSRC to a kernel source tree; on Debian 12, vm/kernel --source fetches one)
endif

TOP := $(abspath ..)
BUILD := $(TOP)/build
OUTPUT := $(BUILD)/selftests
KSELFTEST := $(abspath $(KSRC))/tools/testing/selftests

CFLAGS += -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -pthread
CPPFLAGS += -MMD -MP -MF $(OUTPUT)/obj/$(subst /,-,$<).d -I. -I$(TOP) -I$(TOP)/uapi \
	    -I$(TOP)/userlib -I$(TOP)/userlib/include -isystem $(KSELFTEST)
LDFLAGS += -L$(BUILD) -Wl,--as-needed,-rpath,'$$ORIGIN:$$ORIGIN/bin'
HELPERS := $(OUTPUT)/obj/helpers.a
LDLIBS += $(HELPERS) $(if $(wildcard $(BUILD)/libpmcx-events.so),-lpmcx-events) -lpmcx -lm

# The sources are in folders by subject. The tests all run in one directory.
SOURCES := $(wildcard */*_test.c */*_test.sh)
vpath %_test.c $(sort $(dir $(SOURCES)))
vpath %_test.sh $(sort $(dir $(SOURCES)))

TEST_GEN_PROGS := $(sort $(notdir $(SOURCES:.c=)))
TEST_GEN_FILES := bin lib data docs examples run
TEST_FILES := $(wildcard $(BUILD)/pmcx.ko)
WORKLOADS := $(patsubst progs/%.c,$(OUTPUT)/bin/%,$(wildcard progs/*.c))
EXTRA_CLEAN := $(OUTPUT)
OVERRIDE_TARGETS := 1

include $(KSELFTEST)/lib.mk
include $(wildcard progs/*.mk)

$(TEST_GEN_FILES): support ;

# The directory that the tests run in: links to the sources and to the product.
support: $(WORKLOADS) | dirs
	$(Q)find $(OUTPUT) -xtype l -delete
	$(Q)ln -sf $(wildcard $(addprefix $(BUILD)/,pmcx libexec lib*.so*)) $(OUTPUT)/bin
	$(Q)ln -sf $(abspath $(wildcard lib/*.sh)) $(KSELFTEST)/kselftest/ktap_helpers.sh \
		$(OUTPUT)/lib
	$(Q)ln -sf $(abspath run settings $(wildcard data)) $(TOP)/docs $(TEST_FILES) \
		$(wildcard $(BUILD)/examples) $(OUTPUT)

dirs:
	$(Q)mkdir -p $(OUTPUT)/bin $(OUTPUT)/lib $(OUTPUT)/obj

$(OUTPUT)/obj/%.o: lib/%.c | dirs
	$(call msg,CC,,$@)
	$(Q)$(COMPILE.c) $< -o $@

$(HELPERS): $(patsubst lib/%.c,$(OUTPUT)/obj/%.o,$(wildcard lib/*.c))
	$(Q)$(RM) $@ && $(AR) rcs $@ $^

define link
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) $< $(LDLIBS) -o $@
endef

$(OUTPUT)/bin/%: progs/%.c $(HELPERS)
	$(link)

$(OUTPUT)/%_test: %_test.c $(HELPERS)
	$(link)

$(OUTPUT)/%_test.sh: %_test.sh | dirs
	$(Q)ln -sf $(abspath $<) $@

# lib.mk looks for the settings inside the kernel's tree only.
run_tests: export kselftest_override_timeout := $(shell sed -n 's/^timeout=//p' settings)
run_tests: export PATH := $(OUTPUT)/bin:$(PATH)
run_tests: load_module

load_module: all
	$(Q)$(OUTPUT)/run --load-only

.PHONY: support dirs load_module
-include $(wildcard $(OUTPUT)/obj/*.d)
