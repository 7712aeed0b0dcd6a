# page.c embeds these, which the compiler's own dependency files do not show.
$(BUILD)/obj/tools/analysis/render/page.o: $(addprefix tools/analysis/render/page.,html css js)
