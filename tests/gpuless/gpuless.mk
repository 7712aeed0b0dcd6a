test-programs: $(BUILD)/tests/libno-gpu.so

# Without sanitizers: their runtime calls getenv before it is ready for instrumented code.
$(BUILD)/tests/libno-gpu.so: tests/gpuless/no_gpu.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CFLAGS) -shared -fPIC $< -ldl -o $@

OBSERVER := $(call objects,tests/api/programs/api/observe.c)
$(BUILD)/tests/gpuless: $(OBSERVER)
$(BUILD)/tests/gpuless: private APPLICATION_LIBRARIES = $(OBSERVER)
