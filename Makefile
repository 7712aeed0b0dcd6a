# make          libclshim.so, libclshim-trace.so and clshim, in build/
# make demo     a first and a second run with their times, and a few trace lines
# make test     the tests to run before each commit; make test-all runs the others
# make bench    the benchmarks
# make install  under PREFIX (/usr/local) and DESTDIR
# make dist     the archive and the wheel, in build/dist; ARCH=aarch64 cross-builds them
# demo, test, test-all, bench and dist first install the packages that they lack, and say which.

VERSION := 0.2.0
BUILD := build
CFLAGS ?= -O2 -g

include tools/packaging/libraries.make

WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
SOURCE_FLAGS = -std=gnu11 -I. -Iinterpose -I$(BUILD) -D_GNU_SOURCE -DCLSHIM_VERSION='"$(VERSION)"' $(WARNINGS) \
	-include interpose/base/old_systems.h $(GLIB_FLAGS)
# WERROR=1 makes warnings errors; SANITIZE=address,undefined or SANITIZE=thread wants its own BUILD.
CODE_FLAGS = -pthread $(if $(WERROR),-Werror) $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all) \
	$(CFLAGS)
# Dependency files name their target through BUILD, so they hold however that folder is spelled.
COMPILE = $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CODE_FLAGS) -MMD -MP -MT '$$(BUILD)$(@:$(BUILD)%=%)'
LINK = $(CC) $(CODE_FLAGS) $(LDFLAGS) -Wl,--as-needed -Wl,--gc-sections -Wl,-z,relro
LINK_LIBRARY = $(LINK) -shared -Wl,-z,nodelete -Wl,-soname,$(@F)

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(wildcard $(1))))
CORE_OBJECTS := $(call objects,$(patsubst %,interpose/%/*.c,base driver store scan jobs recipe backends) trace/front.c trace/daemon.c)
SHIM_OBJECTS := $(call objects,$(patsubst %,interpose/%/*.[cS],program kernel memory queue doors))
PROVIDER_OBJECTS := $(call objects,trace/provider/*.c)
TOOL_OBJECTS := $(filter-out $(call objects,$(LEFT_OUT)),$(call objects,tools/*/*.c tools/analysis/*/*.c $(STAND_INS)))

.PHONY: all clean
all: $(BUILD)/libclshim.so $(if $(filter lttng-ust,$(WITHOUT)),,$(BUILD)/libclshim-trace.so) $(BUILD)/clshim
	$(if $(WITHOUT),@printf 'Built without %s$(COMMA) so %s.\n' $(WITHOUT_AND_WHY))

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden -ffunction-sections -c $< -o $@

$(BUILD)/obj/%.o: %.S Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# The library runs on the application's threads, whose stacks may be as small as 16 KiB.
$(CORE_OBJECTS) $(SHIM_OBJECTS) $(PROVIDER_OBJECTS): WARNINGS += $(if $(SANITIZE),,-Wframe-larger-than=3584)

$(BUILD)/core.a: $(CORE_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libclshim.so: $(SHIM_OBJECTS) $(BUILD)/core.a interpose/doors/versions.map
	$(LINK_LIBRARY) -Wl,--version-script=$(lastword $^) $(filter-out %.map,$^) -ldl -o $@

$(BUILD)/libclshim-trace.so: $(PROVIDER_OBJECTS)
	$(LINK_LIBRARY) $^ $(shell pkg-config --libs lttng-ust) -ldl -o $@

$(BUILD)/clshim: $(TOOL_OBJECTS) $(BUILD)/core.a
	$(LINK) $^ $(TOOL_LIBRARIES) -ldl -lm -o $@

clean:
	rm -rf $(BUILD)

include $(wildcard tools/*.mk tools/*/*.mk tests/*.mk tests/*/*.mk)
-include $(shell find $(addprefix $(BUILD)/,obj tests fuzz) -name '*.d' 2>/dev/null)
