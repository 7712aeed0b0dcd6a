test-programs: $(BUILD)/tests/scan-list $(BUILD)/tests/librewrite.so $(BUILD)/tests/libmeddle.so

# Without sanitizers, since they are preloaded into programs that have none.
$(BUILD)/tests/librewrite.so $(BUILD)/tests/libmeddle.so: $(BUILD)/tests/lib%.so: tests/scan/%.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CFLAGS) -shared -fPIC $< -ldl -o $@

$(BUILD)/tests/scan-list: tests/scan/list.c $(BUILD)/core.a
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $(filter %.c %.a,$^) -o $@
