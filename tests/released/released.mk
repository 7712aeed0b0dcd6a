# make released  builds earlier releases from this repository's history: the last in $(BUILD)/released/build,
# and the first in $(BUILD)/released-first/build.

define release
$(BUILD)/$(1)/$(2):
	@git cat-file -e $(2) || \
		{ echo "This needs a clone with the history back to $(2): git fetch --unshallow" >&2; exit 1; }
	rm -rf $$(@D) && mkdir -p $$(@D)
	git archive $(2) | tar -x -C $$(@D)
	$$(MAKE) --no-print-directory -C $$(@D) BUILD=build WERROR= SANITIZE= all
	touch $$@
$(1): $(BUILD)/$(1)/$(2)
.PHONY: $(1)
endef

$(eval $(call release,released,2415218))
$(eval $(call release,released-first,b483358))
