# page.c embeds these, which the compiler's own dependency files do not show.
$(BUILD)/obj/tools/analysis/page.o: $(addprefix tools/analysis/page.,html css js)
