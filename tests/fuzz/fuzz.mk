# make fuzz runs each libFuzzer target for FUZZ_SECONDS, and keeps its corpus and any crash in $(BUILD)/fuzz.
# The suite runs them briefly, from a fixed seed.

FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang
FUZZERS := $(BUILD)/fuzz/scan $(BUILD)/fuzz/entry
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

$(BUILD)/fuzz/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(FUZZ_CC) $(SOURCE_FLAGS) $(FUZZ_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/fuzz/core.a: $(patsubst $(BUILD)/%,$(BUILD)/fuzz/%,$(CORE_OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/fuzz/scan: FUZZ_LINK = -Wl,--wrap=stat,--wrap=calloc,--wrap=realloc
$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/fuzz/obj/tests/fuzz/%.o $(BUILD)/fuzz/core.a
	$(FUZZ_CC) $(FUZZ_FLAGS) $(FUZZ_LINK) $^ -o $@

test-programs: $(if $(QUICK),,$(FUZZERS))

.PHONY: fuzz
fuzz: $(FUZZERS)
	cd $(BUILD)/fuzz && for name in $(notdir $^); do \
		mkdir -p $$name-corpus && \
		./$$name -max_total_time=$(FUZZ_SECONDS) -dict=$(CURDIR)/tests/fuzz/$$name.dict $$name-corpus || exit; \
	done
