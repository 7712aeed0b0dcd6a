# The manual pages, install, uninstall, deb and dist, and a plain message when a library is missing.

PREFIX ?= /usr/local
ARCH := $(shell uname -m)
PACKAGING := tools/packaging

# Each product checks only for what it uses, so that libclshim.so can be built where the rest cannot.
$(CORE_OBJECTS) $(SHIM_OBJECTS): | $(BUILD)/found/shim
$(PROVIDER_OBJECTS): | $(BUILD)/found/trace
$(TOOL_OBJECTS): | $(BUILD)/found/tool
$(BUILD)/found/shim: REQUIRED = stdio.h CL/cl_icd.h xxhash.h
$(BUILD)/found/trace: REQUIRED = lttng-ust
$(BUILD)/found/tool: REQUIRED = CL/cl_icd.h xxhash.h $(REQUIRED_LIBRARIES)

$(BUILD)/found/shim $(BUILD)/found/trace $(BUILD)/found/tool: Makefile
	@$(PACKAGING)/require.sh $(REQUIRED) -- $(CC) $(CPPFLAGS) $(CFLAGS)
	@mkdir -p $(@D) && touch $@

# For `clshim doctor`. The file changes, and clshim is linked again, only when a library has come or gone.
$(BUILD)/obj/tools/commands/doctor.o: $(BUILD)/left_out.def
$(BUILD)/left_out.def: FORCE
	@mkdir -p $(@D)
	@rows=$$($(if $(WITHOUT),printf '{"%s"$(COMMA) "%s"}$(COMMA)\n' $(WITHOUT_AND_WHY))); \
		[ -e $@ ] && [ "$$rows" = "$$(cat $@)" ] || echo "$$rows" > $@

# The pages are made from the help and the table of settings, so they say what the code does.
all: $(BUILD)/man/clshim.1 $(BUILD)/man/clshim.7

$(BUILD)/man/clshim.1: $(PACKAGING)/manual/clshim.1.in $(BUILD)/clshim $(wildcard $(PACKAGING)/manual/subcommands.*)
	@mkdir -p $(@D)
	$(PACKAGING)/manual/subcommands.sh $(BUILD)/clshim > $@.part
	$(FILL_PAGE)

$(BUILD)/man/clshim.7: $(PACKAGING)/manual/clshim.7.in $(BUILD)/obj/settings-page
	@mkdir -p $(@D)
	$(BUILD)/obj/settings-page > $@.part
	$(FILL_PAGE)

FILL_PAGE = sed -e 's/@VERSION@/$(VERSION)/' -e '/^@GENERATED@$$/{r $@.part' -e 'd}' $< > $@ && rm $@.part

$(BUILD)/obj/settings-page $(BUILD)/obj/reasons-page: $(BUILD)/obj/%-page: $(BUILD)/obj/$(PACKAGING)/manual/%.o $(BUILD)/core.a
	$(LINK) $^ -ldl -o $@

# docs/reasons.md is committed, so that it can be read without building. A test checks that it is current.
test-programs: $(BUILD)/obj/reasons-page
docs: $(BUILD)/obj/reasons-page
	$< > docs/reasons.md

.PHONY: docs install uninstall deb dist FORCE
# Through the environment, so that they may hold spaces and quotes.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)

install: all
	@$(PACKAGING)/install.sh install $(BUILD)

uninstall:
	@$(PACKAGING)/install.sh uninstall

deb: all
	@$(PACKAGING)/deb.sh $(BUILD) $(VERSION)

dist:
	@tests/setup.sh dist $(ARCH)
	+@$(PACKAGING)/dist/pack.sh $(BUILD) $(VERSION) $(ARCH)
