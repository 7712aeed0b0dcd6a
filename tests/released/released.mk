# make released  builds the last release from this repository's history, in $(BUILD)/released/build.

RELEASED_COMMIT := b483358
RELEASED := $(BUILD)/released

$(RELEASED)/$(RELEASED_COMMIT):
	@git cat-file -e $(RELEASED_COMMIT) || \
		{ echo "This needs a clone with the history back to $(RELEASED_COMMIT): git fetch --unshallow" >&2; exit 1; }
	rm -rf $(@D) && mkdir -p $(@D)
	git archive $(RELEASED_COMMIT) | tar -x -C $(@D)
	$(MAKE) --no-print-directory -C $(@D) BUILD=build WERROR= SANITIZE= all
	touch $@

.PHONY: released
released: $(RELEASED)/$(RELEASED_COMMIT)
