# The fake driver behind a front that plants faults for the self-test to find.

$(BUILD)/tests/libplanted.so: tests/selftest/planted.c $(BUILD)/tests/libfake.so
	$(LINK) $(SOURCE_FLAGS) -fPIC -shared -Wl,-Bsymbolic $< -ldl -o $@

test-programs: $(BUILD)/tests/libplanted.so
