test-programs: $(BUILD)/tests/scan-list

$(BUILD)/tests/scan-list: tests/scan/list.c $(BUILD)/core.a
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $(filter %.c %.a,$^) -o $@
