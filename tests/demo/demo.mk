.PHONY: demo
demo:
	@tests/setup.sh demo
	@$(MAKE) --no-print-directory -s -j$(shell nproc) all $(BUILD)/tests/demo
	@tests/demo/run.sh $(BUILD)
