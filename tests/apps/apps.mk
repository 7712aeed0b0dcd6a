$(BUILD)/tests/clblast: APPLICATION_LIBRARIES = -lclblast
