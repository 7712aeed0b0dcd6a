# Without the C library, so that it loads on any system.
$(BUILD)/tests/libknown-cpu.so: tests/packaging/known_cpu.c
	@mkdir -p $(@D)
	$(CC) -shared -fPIC -nostdlib $< -o $@

test-programs: $(BUILD)/tests/libknown-cpu.so
