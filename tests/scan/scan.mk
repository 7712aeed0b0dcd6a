test-programs: $(BUILD)/tests/scan-list $(BUILD)/tests/librewrite.so

# Without sanitizers, since it is preloaded into programs that have none.
$(BUILD)/tests/librewrite.so: tests/scan/rewrite.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CFLAGS) -shared -fPIC $< -o $@

$(BUILD)/tests/scan-list: tests/scan/list.c $(BUILD)/core.a
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $(filter %.c %.a,$^) -o $@
