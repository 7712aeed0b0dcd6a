test-programs: $(BUILD)/tests/libwatch.so $(BUILD)/tests/audit_key

# Without sanitizers: it runs before their runtime is ready, and in the programs that a driver starts.
$(BUILD)/tests/libwatch.so: tests/audit/watch.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CFLAGS) -shared -fPIC $< -ldl -o $@

$(BUILD)/tests/audit_key: tests/audit/key.c $(BUILD)/core.a
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $(filter %.c %.a,$^) -lOpenCL -ldl -o $@
