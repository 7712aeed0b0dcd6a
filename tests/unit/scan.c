/* The header scan, on a small tree of files. tests/scan compares it with clang. */
#include "scan/scan.h"
#include "base/clock.h"
#include "base/files.h"

#include <ftw.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define TEXT(literal)                                                                                        \
    {                                                                                                        \
        literal, sizeof(literal) - 1                                                                         \
    }
#define PADDING "int padding_that_is_longer_than_a_block_of_the_fast_path;\n"
/* Sanitizers need more. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(__clang__) ||                   \
    !defined(__x86_64__)
#define SMALL_STACK (PTHREAD_STACK_MIN + 65536)
#else
#define SMALL_STACK 16384
#endif

struct example {
    struct span source;
    /* The paths, each followed by a space; or "!" and the reason. */
    const char *expected;
    const char *options;
};

struct listing {
    struct buffer paths;
    struct digest contents;
    struct scan_result result;
};

static char root[] = "scan-XXXXXX";

static void put(const char *path, const char *text)
{
    assert_true(files_make_parents(path, 0700));
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void note(const struct scan_file *file, void *context)
{
    struct listing *outcome = context;
    buffer_printf(&outcome->paths, "%s ", file->path);
    outcome->contents = digest_pair(outcome->contents, file->identity);
}

/* Without `expected`, any list will do, but no reason. */
static struct listing expect(struct scan_input input, const char *expected)
{
    struct listing outcome = {0};
    input.macros = (struct scan_macros){"__ cl_", "__OPENCL_VERSION__", "__cplusplus __CUDACC__"};
    input.found = note;
    input.context = &outcome;
    outcome.result = scan_includes(&input);
    if (outcome.result.reason) {
        buffer_truncate(&outcome.paths, 0);
        buffer_printf(&outcome.paths, "!%s", reason_row(outcome.result.reason)->name);
    }
    const char *got = buffer_span(&outcome.paths).data;
    if (expected ? strcmp(got, expected) != 0 : *got == '!')
        fail_msg("%s\n%s\ngave \"%s\" (%s), not \"%s\"", input.source.data,
                 input.options ? input.options->data : "", got, outcome.result.detail, expected);
    buffer_free(&outcome.paths);
    return outcome;
}

static struct listing expect_source(const char *source, const char *expected)
{
    return expect((struct scan_input){.source = span_of_text(source)}, expected);
}

/* Each example runs bare, and amid enough code for the lexer's fast path. */
static void check(const struct example *examples, size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        struct span options = span_of_text(example->options ? example->options : "");
        struct scan_input input = {.source = example->source, .options = &options, .option_count = 1};
        expect(input, example->expected);
        struct buffer padded = {0};
        buffer_printf(&padded, PADDING);
        buffer_add_span(&padded, example->source);
        buffer_printf(&padded, "\n" PADDING);
        input.source = buffer_span(&padded);
        expect(input, example->expected);
        buffer_free(&padded);
    }
}

static void finds_every_spelling_of_a_directive(void **state)
{
    static const struct span sources[] = {
        TEXT("#include \"a.h\""),
        TEXT("#include<a.h>"),
        TEXT("\xef\xbb\xbf#include <a.h>"),
        TEXT("// x\r#include <a.h>\r"),
        TEXT("#inc\\\r\nlude \"a\\ \t\n.h\""),
        TEXT("#inc\\\n\rlude <a.h>"),
        TEXT("?\?=inc?\?/\nlude <a.h>"),
        TEXT("// ?\?/\n#include <a.h>"),
        TEXT("%\\\n: include <a.h>"),
        TEXT("/* x\n */ # /* \n */ include /**/ <a.h> // x"),
        TEXT("/* *\\\n/\n#include <a.h>"),
        TEXT("don't /*\n#include <a.h>"),
        TEXT("\"\\\"/*\"\n#include <a.h>"),
        TEXT("'\"' \"/*\"\n#include <a.h>"),
        TEXT("\0\f\v#\0include\f<a.h>"),
        TEXT("\xc2\xa0#\xe2\x80\x83include <a.h>"),
        TEXT("\\u00a0#include\\u00a0<a.h>"),
        TEXT("#include_next <a.h>"),
        TEXT("#import <./a.h>"),
        TEXT("#embed <a.h> limit(1)"),
        TEXT("#pragma GCC dependency \"a.h\""),
        TEXT("#if defined(__has_include) && (__has_include(<a.h>) || F(1) || __has_include(<no.h>))\n#endif"),
        TEXT("#if 0\n#elif __has_include_next (\"a.h\")\n#endif"),
        TEXT("#if __has_embed(\"a.h\")\n#endif"),
        TEXT("#error don't /*\n#include <a.h>"),
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        check(&(struct example){sources[i], "a.h ", NULL}, 1);
}

static void ignores_what_only_looks_like_trouble(void **state)
{
    static const struct span sources[] = {
        TEXT(""),
        TEXT("// #include X __DATE__"),
        TEXT("// \\\n#include X"),
        TEXT("/*/ \n#include X\n __TIME__ */"),
        TEXT("printf(\"__DATE__ #include X\"); int my__DATE__, x1__TIME__, __TIME__s;"),
        TEXT("#if 0\nuse #include X\n#include <no.h>\n#endif"),
        TEXT("#ifndef __has_include\n#define __has_include(x) 0\n#endif"),
        TEXT("#if defined __has_include\n#endif"),
        TEXT("#define NAME(include) \\\n #include"),
        TEXT("#define CAT(a, b) a##b\nint _, D, A, T, __global;"),
        TEXT("int __DA, TE__;"),
        TEXT("#warning a /* closed */ comment, built on __DATE__"),
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        check(&(struct example){sources[i], "", NULL}, 1);
}

static void names_what_it_cannot_prove(void **state)
{
    static const struct example examples[] = {
        {TEXT("#include NAME"), "!macro-include", NULL},
        {TEXT("#if __has_include(NAME)\n#endif"), "!macro-include", NULL},
        {TEXT("#if ID(__has_include(<a.h>))\n#endif"), "!macro-include", NULL},
        {TEXT("#define HAS __has_include(\"a.h\")"), "!macro-include", NULL},
        {TEXT("#define H __has_ ## include"), "!macro-include", NULL},
        {TEXT("_Pragma(\"GCC dependency \\\"a.h\\\"\")"), "!macro-include", NULL},
        {TEXT("PRAGMA(GCC dependency \"a.h\")"), "!macro-include", NULL},
        {TEXT(""), "!macro-include", "-DHAS=__has_include(<a.h>)"},
        {TEXT("x = __DATE__;"), "!time-macro", NULL},
        {TEXT("x = _\\\n_TIME__;"), "!time-macro", NULL},
        {TEXT("#define \xc3\xa9 __DATE__"), "!time-macro", NULL},
        {TEXT("#pragma message __TIMESTAMP__"), "!time-macro", NULL},
        {TEXT("#include \"dated.h\""), "!time-macro", NULL},
        {TEXT("#define CAT(a, b) a %:%: b\nCAT(_, _TIME__)"), "!time-macro", NULL},
        {TEXT("CAT(__DA, END)"), "!time-macro", "-DCAT(a,b)=a##b -D END=TE__"},
        {TEXT(""), "!time-macro", "-D WHEN=__TIME__"},
        {TEXT(""), "!time-macro", "-DWHEN=\"1 + __TIME__[0]\""},
        {TEXT("#error /*\n#include <a.h>\n*/"), "!unclear-source", NULL},
        {TEXT("#pragma mark /*\n#include <a.h>\n*/"), "!unclear-source", NULL},
        {TEXT("#if X\n#include <x/*y>\n#endif\n*/"), "!unclear-source", NULL},
        {TEXT("/* *\\\n\\\n/"), "!unclear-source", NULL},
        {TEXT("__asm__(\".inc\" \"BIN \\\"a.h\\\"\");"), "!assembler-include", NULL},
        {TEXT("__asm__(\".include \\\"a.h\\\"\");"), "!assembler-include", NULL},
        {TEXT("ASM(.incbin \"a.h\")"), "!assembler-include", NULL},
        {TEXT("#if A\n#endif\n#include <no.h>"), "!header-not-found", NULL},
        {TEXT("#if A\n#include <broken.h>\n#endif\n#include <broken.h>"), "!header-not-found", NULL},
        {TEXT("#include <inc>"), "!header-not-found", NULL},
        {TEXT("#include <fifo>"), "!special-header", NULL},
    };
    check(examples, COUNT_OF(examples));
    assert_string_equal(expect_source("#include NAME\nx", "!macro-include").result.detail, "#include NAME");
}

#define THEN_DATED "\n#include <dated.h>\n#endif"
#define DEFINES_X "#ifdef __OPENCL_VERSION__\n#define X\n#endif\n"

static void leaves_out_branches_that_are_certainly_skipped(void **state)
{
    static const struct example examples[] = {
        {TEXT("#if 0" THEN_DATED), "", NULL},
        {TEXT("\xef\xbb\xbf#ifdef __CUDACC__ // x" THEN_DATED), "", "-DY -I. -g -cl-std=CL2.0"},
        {TEXT("#ifndef __OPENCL_VERSION__\n#define __OPENCL_VERSION__\n#include NAME" THEN_DATED), "", NULL},
        {TEXT("#if !defined __OPENCL_VERSION__ || (defined(A) && \\\n __cplusplus)" THEN_DATED), "", NULL},
        {TEXT("#if A\n#include <a.h>\n#elif __OPENCL_VERSION__\n#elif B\n#else" THEN_DATED), "a.h ", NULL},
        {TEXT("#if 0\r\n#if A\r\n#else" THEN_DATED "\n#else\n#include <a.h>\n#endif"), "a.h ", NULL},
        {TEXT(DEFINES_X "#if defined(X)\n#else" THEN_DATED), "", NULL},
        {TEXT("#ifndef X" THEN_DATED), "", "-DX"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct span options = span_of_text(examples[i].options);
        expect((struct scan_input){.source = examples[i].source, .options = &options, .option_count = 1},
               examples[i].expected);
    }
}

static void takes_every_branch_that_might_be_compiled(void **state)
{
    static const struct span sources[] = {
        TEXT("#ifdef HOST" THEN_DATED),
        TEXT("#if 0 && OPERATORS" THEN_DATED),
        TEXT("#if 0 == 0" THEN_DATED),
        TEXT("#if 0 | 1" THEN_DATED),
        TEXT("#if 01" THEN_DATED),
        TEXT("#if 0\n#elif __has_include(<no.h>)" THEN_DATED),
        TEXT("#if 0\n#elifdef A" THEN_DATED),
        TEXT("#if 1\nx /**/ #else" THEN_DATED),
        TEXT("#if 1\nx \\\n#else" THEN_DATED),
        TEXT("#if 1\n#else\xc3\xa9" THEN_DATED),
        TEXT("#ifdef __CUDACC__\xc3\xa9" THEN_DATED),
        TEXT("#define X\xc3\xa9\n#ifndef X" THEN_DATED),
        TEXT("#if A\n#define X\n#endif\n#ifndef X" THEN_DATED),
        TEXT("#ifndef X" THEN_DATED "\n#define X"),
        TEXT("#include <revives.h>\n#ifdef __CUDACC__" THEN_DATED),
        TEXT("#undef __OPENCL_VERSION__\n#ifndef __OPENCL_VERSION__" THEN_DATED),
        TEXT(DEFINES_X "#include <undefines.h>\n#ifndef X" THEN_DATED),
        TEXT(DEFINES_X "#pragma pop_macro(\"X\")\n#ifndef X" THEN_DATED),
        TEXT(DEFINES_X "_Pragma(\"pop_macro(\\\"X\\\")\")\n#ifndef X" THEN_DATED),
        TEXT(DEFINES_X "#define P PRAGMA(pop_ ## macro(\"X\"))\nP\n#ifndef X" THEN_DATED),
    };
    static const char *const options[] = {"-DX -D__CUDACC__",  "-DX -D \"__CUDACC__\"", "-DX -UX",
                                          "-DX -undef",        "-DX -cl-std=CLC++",     "-DX -x cuda",
                                          "-DX -target other", "-I \"\" -DX",           ""};
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        check(&(struct example){sources[i], "!time-macro", NULL}, 1);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        check(&(struct example){TEXT("#if defined __CUDACC__ || !defined X" THEN_DATED), "!time-macro",
                                options[i]},
              1);
}

#define QUOTE "#define TEXT(x) #x\n#define QUOTE(x) TEXT(x)\n"
#define JOIN "#define GLUE(a, b) a##b\n#define JOIN(a, b) GLUE(a, b)\n"

static void follows_names_that_macros_make(void **state)
{
    static const struct example examples[] = {
        {TEXT("#include NAME"), "a.h ", "-DNAME=\\\"a.h\\\""},
        {TEXT("#include NAME"), "a.h ", "-DNAME=\"a.h\""},
        {TEXT("#include NAME // x"), "a.h ", "-D NAME=<a.h>"},
        {TEXT("#include Q(DIR/c.h)"), "two words/c.h ", "-D DIR=\"two words\" -D T(x)=#x -D Q(x)=T(x)"},
        {TEXT(QUOTE "#define D in\\\nc\n#include QUOTE( D/a.h )"), "inc/a.h ", NULL},
        {TEXT(QUOTE JOIN "#include QUOTE(JOIN(i, nc)/GLUE(, a).h)"), "inc/a.h ", NULL},
        {TEXT("#define _STR(x) #x\n#define a b\n#include _STR(a.h)"), "a.h ", NULL},
        /* Each definition counts, and so does having none. */
        {TEXT("#if A\n#define N <a.h>\n#else\n#define N <inc/a.h>\n#endif\n#include N"), "inc/a.h a.h ",
         NULL},
        {TEXT(QUOTE "#include QUOTE(inc/b.h)\n#define b a"), "inc/a.h inc/b.h a.h ", NULL},
        {TEXT("#define N <renames.h>\n#include N\n#include N"), "renames.h inc/a.h ", NULL},
        {TEXT("#define N \"a.h\"\n#include <inc/by_macro.h>"), "inc/by_macro.h inc/a.h a.h ", NULL},
        {TEXT("#define N <dated.h>\n#include N"), "!time-macro", NULL},
        {TEXT("#define N <broken.h>\n#include N"), "!header-not-found", NULL},
    };
    check(examples, COUNT_OF(examples));
}

static void refuses_names_that_it_cannot_expand(void **state)
{
    static const struct span sources[] = {
        TEXT("#if A\n#define N <no.h>\n#include N\n#endif"),
        TEXT(QUOTE JOIN "#ifndef __OPENCL_VERSION__\n#define __OPENCL_VERSION__\n#endif\n"
                        "#include QUOTE(JOIN(a, __OPENCL_VERSION__).h)"),
        TEXT(QUOTE "#if A\n#define N a\n#else\n#define N VENDORS_OWN\n#endif\n#include QUOTE(N.h)"),
        TEXT("#define N <a.h>\n#define N __FILE__\n#include N"),
        TEXT("#define N <a.h>\n#define a a\n#include N"),
        TEXT("#define N(...) <a.h>\n#include N()"),
        TEXT("#define N(x) <a.h>\n#include N(1, 2)"),
        TEXT("#define N(x) <a.h>\n#include N(1"),
        TEXT("#define N <a.h\n#include N"),
        TEXT("#define N <a.h>\n#define N <\xc3\xa9.h>\n#include N"),
        TEXT("#define I(x) x\n#include I(I(I(I(I(I(<a.h>))))))"),
        TEXT("#define D(x) x x x x x x x x x x x x x x x x x x x x x x x x\n#include D(D(D(D(D(\"a.h\")))))"),
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        check(&(struct example){sources[i], "!macro-include", NULL}, 1);
}

static void finds_assembler_directives_that_are_put_together(void **state)
{
    static const struct span refused[] = {
        TEXT("#define END \"bin \\\"a.h\\\"\"\n#define START \".inc\"\nint x; __asm__(START END);"),
        TEXT("#define DOT \"\\n.\"\nx; __asm(DOT NAME);"),
        TEXT(QUOTE "#define NAME incbin\nx; asm volatile(QUOTE(.NAME \"a.h\"));"),
        TEXT(QUOTE "#define ASM as\\\nm\nASM(QUOTE(.include \"a.h\"));"),
        TEXT("x; asm(\"\\x2einc\\142in \\\"a.h\\\"\");"),
        TEXT(QUOTE "/* . */ asm(QUOTE(nop; \\\n.NAME));"),
        TEXT(JOIN "#define END \"bin \\\"a.h\\\"\"\nx; JOIN(__as, m__)(\".inc\" END);"),
        TEXT(QUOTE JOIN "#define NAME incbin\nx; JOIN(a, JOIN(s, m))(QUOTE(.NAME \"a.h\"));"),
        TEXT("x; asm(\".include\\t\\\"a.h\\\"\");"),
        TEXT("x; asm(\".irp x,bin; .INC\\\\x \\\"a.h\\\"; .endr\");"),
    };
    static const struct span harmless[] = {
        TEXT("printf(\".\"); printf(\".inc\"); s.include = 1;"),
        TEXT(QUOTE JOIN "printf(\".\"); JOIN(s, n) .x;"),
        TEXT("asm(\"{.reg .u32 t; .if 1\"); printf(\"done. %.3f...\");"),
        TEXT("#define OP(t) asm(\"add.\" #t \" %0;\" : \"=r\"(v.x))\nS s = {.a = .5f, .b = f(1).y};"),
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        check(&(struct example){refused[i], "!assembler-include", NULL}, 1);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        check(&(struct example){harmless[i], "", NULL}, 1);
}

static void looks_beside_the_drivers_copy_of_the_source(void **state)
{
    struct scan_input input = {.source = TEXT("#if A\n#include \"b.h\"\n#endif"),
                               .source_folder = TEXT("inc")};
    expect(input, "inc/b.h inc/a.h a.h ");
    input.source_folder = span_of_text("inc/*");
    expect(input, "");
    input.source = span_of_text("#if A\n#include \"../c.h\"\n#endif");
    input.source_folder = span_of_text("it's/*");
    expect(input, "it's/c.h ");
    struct scan_header header = {TEXT("lib/one.h"), TEXT("#include \"../../c.h\"")};
    expect((struct scan_input){.headers = &header, .header_count = 1, .source_folder = TEXT("it's")},
           "it's/c.h ");
}

static void splits_options_at_quotes_where_the_driver_does(void **state)
{
    static const struct span spellings[] = {TEXT("-I\"two words\"-DX"), TEXT("-DX\"\"-I\"two words\"")};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        struct scan_input input = {
            .source = TEXT("#include <c.h>"), .options = &spellings[i], .option_count = 1};
        expect(input, "!header-not-found");
        input.quotes_end_words = true;
        expect(input, "two words/c.h ");
    }
}

static size_t count_movable(const char *source, const char *options)
{
    struct buffer movable = {0};
    struct span text = span_of_text(options);
    expect(
        (struct scan_input){
            .source = span_of_text(source), .options = &text, .option_count = 1, .movable = &movable},
        NULL);
    size_t count = movable.size / sizeof text;
    buffer_free(&movable);
    return count;
}

static void folders_can_move_only_if_the_code_cannot_see_them(void **state)
{
    static const char *const sources[] = {"x = __FILE__;",
                                          "x = __builtin_FILE();",
                                          JOIN "GLUE(__FI, LE__)",
                                          JOIN "GLUE(__builtin_, FILE)()",
                                          "x = __builtin_source_location();",
                                          "x = __PRETTY_FUNCTION__;"};
    static const char *const options[] = {"-I/a -g",
                                          "-I/a -gline-tables-only",
                                          "-I/a -cl-nv-line-info",
                                          "-I/a -s k.cl",
                                          "-I/a -fsanitize=null",
                                          "-I/a -DF=__FILE__",
                                          "-I\"/a b\"",
                                          "-I\"/a\"b",
                                          "-I/a\\b",
                                          "-DX=\"y -I/a \"",
                                          "-DX='y -I\"/a\" '",
                                          "-I/a-cl-opt-disable",
                                          "-I/$HOME",
                                          "-Ia",
                                          "-D -I/a",
                                          "-isystem /a"};
    assert_int_equal(
        count_movable(JOIN "__builtin_expect(FILE, 0)", "-I/a -I /b -Ic -DP=/a -cl-mad-enable -w"), 2);
    assert_int_equal(count_movable("", "-I\"/a\" -I \"/b\" -I'/c' -I/d -DX=\"y\""), 4);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        assert_int_equal(count_movable(sources[i], "-I/a"), 0);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        assert_int_equal(count_movable("", options[i]), 0);
}

static bool may_use_prefix(const char *source)
{
    return expect((struct scan_input){.source = span_of_text(source), .prefix = "my_name_"}, NULL)
        .result.may_use_prefix;
}

static void notices_each_way_to_a_name_with_a_prefix(void **state)
{
    assert_true(may_use_prefix("int my_na\\\nme_that_is_much_longer_than_a_tokens_text;"));
    assert_true(may_use_prefix("JOIN(my_, name_1)"));
    assert_true(may_use_prefix("int x asm(\"my_name_1\");"));
    assert_false(may_use_prefix("int my, name, my_name;"));
}

static void follows_each_way_that_a_search_path_arises(void **state)
{
    static const struct example examples[] = {
        {TEXT("#include <a.h>"), "a.h inc/a.h ", "-Iinc -I . -I ./inc/ -I a.h -I nowhere"},
        {TEXT("#include <b.h>"), "inc/b.h inc/a.h a.h ", "-isystem inc"},
        {TEXT("#include <inc/b.h>"), "inc/b.h inc/a.h a.h ", NULL},
        {TEXT("#include <c.h>"), "two words/c.h ", "-iquote \"two words\""},
        {TEXT("#include <c.h>"), "two words/c.h ", "-idirafter'two words'"},
        {TEXT("#include <c.h>"), "two words/c.h ", "--include-directory=two\\ words"},
        {TEXT("#include <c.h>"), "it's/c.h ", "-I it's\t-w"},
        {TEXT("#include <a.h>"), "a.h inc/a.h ", "-g -s inc/kernel.cl"},
        {TEXT(""), "a.h two words/c.h ", "-include \"two words/c.h\" -imacros a.h"},
        {TEXT(""), "!header-not-found", "-include no.h"},
        {TEXT("#include <inc/loop.h>"), "inc/loop.h inc/../inc/loop.h ", NULL},
        {TEXT("#include <inc/b.h>\n#include <link.h>"), "inc/b.h link.h inc/a.h a.h ", NULL},
        {TEXT("#if A\n#include <broken.h>\n#endif"), "broken.h ", NULL},
        {TEXT("#embed <dated.h>"), "dated.h ", NULL},
        {TEXT("R\"x(\n/*)x\"\n#include <a.h>"), "a.h ", "-cl-std=CLC++"},
        {TEXT("1'0 + '/*'\n#include <a.h>"), "a.h ", "-x clc++"},
        {TEXT(""), "", "-cl-std=CL2.0 -cl-mad-enable -Werror -w -D M=-MAX -D__has_include(x)=0 -I"},
    };
    check(examples, COUNT_OF(examples));
    expect((struct scan_input){.source = TEXT("#include <c.h>"), .folders = TEXT("it's::two words")},
           "it's/c.h two words/c.h ");

    char here[PATH_MAX], source[PATH_MAX], expected[PATH_MAX];
    assert_non_null(getcwd(here, sizeof here));
    assert_true(files_path(source, "#include \"%s/a.h\"", here) && files_path(expected, "%s/a.h ", here));
    expect_source(source, expected);
}

static void refuses_options_that_touch_other_files(void **state)
{
    static const char *const options[] = {
        "@file",
        "-Xclang -x",
        "-Wp,-Iinc",
        "-iprefix p",
        "-include-pch p",
        "--sysroot=/",
        "-Finc",
        "-fmodules",
        "-fplugin=p",
        "-save-temps",
        "-dump-opt-llvm=f",
        "-MD",
        "-working-directory inc",
        "-w \"-MD\"",
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        check(&(struct example){TEXT(""), "!unknown-option", options[i]}, 1);
}

static void embedded_headers_satisfy_names_and_are_read(void **state)
{
    struct scan_header headers[] = {{TEXT("lib/one.h"), TEXT("#include \"two.h\"")},
                                    {TEXT("./lib/two.h"), TEXT("#include \"a.h\"")}};
    struct scan_input input = {.source = TEXT("#include <lib/one.h>"), .headers = headers, .header_count = 2};
    expect(input, "a.h ");
    headers[1].text = span_of_text("#include <no.h>");
    expect(input, "!header-not-found");
}

static void the_stamp_notices_a_file_that_was_put_back(void **state)
{
    put("edited.h", "1");
    struct listing first = expect_source("#include <edited.h>", "edited.h ");
    assert_true(first.result.stamp == expect_source("#include <edited.h>", NULL).result.stamp);
    clock_sleep(20 * MILLISECOND);
    put("edited.h", "2");
    assert_false(digest_equal(first.contents, expect_source("#include <edited.h>", NULL).contents));
    put("edited.h", "1");
    struct listing last = expect_source("#include <edited.h>", NULL);
    assert_true(digest_equal(first.contents, last.contents));
    assert_true(first.result.stamp != last.result.stamp);
}

static void a_link_differs_from_a_copy(void **state)
{
    const char *source = "#include <once.h>\n#include <again.h>";
    put("once.h", "#pragma once");
    put("again.h", "#pragma once");
    struct digest copied = expect_source(source, "once.h again.h ").contents;
    assert_true(unlink("again.h") == 0 && symlink("once.h", "again.h") == 0);
    assert_false(digest_equal(copied, expect_source(source, "once.h again.h ").contents));
}

static void *scan_chain(void *reason)
{
    struct listing outcome = {0};
    struct scan_input input = {.source = TEXT("#define I(x) x\n#include I(I(I(I(I(<chain/0>)))))"),
                               .found = note,
                               .context = &outcome};
    *(const char **)reason = reason_row(scan_includes(&input).reason)->name;
    buffer_free(&outcome.paths);
    return NULL;
}

static const char *scan_chain_on_a_small_stack(void)
{
    const char *reason = "not run";
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
    assert_int_equal(pthread_create(&thread, &attributes, scan_chain, &reason), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return reason;
}

static void stops_at_its_limits(void **state)
{
    for (int i = 0; i <= 4096; i++) {
        char path[32], text[32];
        snprintf(path, sizeof path, "chain/%d", i);
        snprintf(text, sizeof text, i % 2 ? "#include \"%d\"" : "#include I(\"%d\")", i + 1);
        put(path, text);
    }
    assert_string_equal(scan_chain_on_a_small_stack(), "too-many-headers");
    put("chain/4095", "");
    assert_string_equal(scan_chain_on_a_small_stack(), "");

    put("huge.h", "");
    assert_int_equal(truncate("huge.h", (64 << 20) + 1), 0);
    expect_source("#include <huge.h>", "!headers-too-large");
}

static int make_tree(void **state)
{
    if (!mkdtemp(root) || chdir(root) != 0)
        return -1;
    put("a.h", "");
    put("dated.h", "__DATE__");
    put("revives.h", "#if A\n#define __CUDACC__\n#endif");
    put("undefines.h", "#undef X");
    put("broken.h", "#include <no.h>");
    put("renames.h", "#undef N\n#define N \"inc/a.h\"");
    put("inc/by_macro.h", "#include N");
    put("inc/a.h", "");
    put("inc/b.h", "#include \"a.h\"");
    put("inc/loop.h", "#include \"../inc/loop.h\"");
    put("two words/c.h", "");
    put("it's/c.h", "");
    return symlink("inc/b.h", "link.h") || mkfifo("fifo", 0600);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

static int remove_tree(void **state)
{
    return chdir("..") || nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_every_spelling_of_a_directive),
        cmocka_unit_test(ignores_what_only_looks_like_trouble),
        cmocka_unit_test(names_what_it_cannot_prove),
        cmocka_unit_test(leaves_out_branches_that_are_certainly_skipped),
        cmocka_unit_test(takes_every_branch_that_might_be_compiled),
        cmocka_unit_test(follows_names_that_macros_make),
        cmocka_unit_test(refuses_names_that_it_cannot_expand),
        cmocka_unit_test(finds_assembler_directives_that_are_put_together),
        cmocka_unit_test(looks_beside_the_drivers_copy_of_the_source),
        cmocka_unit_test(splits_options_at_quotes_where_the_driver_does),
        cmocka_unit_test(folders_can_move_only_if_the_code_cannot_see_them),
        cmocka_unit_test(notices_each_way_to_a_name_with_a_prefix),
        cmocka_unit_test(follows_each_way_that_a_search_path_arises),
        cmocka_unit_test(refuses_options_that_touch_other_files),
        cmocka_unit_test(embedded_headers_satisfy_names_and_are_read),
        cmocka_unit_test(the_stamp_notices_a_file_that_was_put_back),
        cmocka_unit_test(a_link_differs_from_a_copy),
        cmocka_unit_test(stops_at_its_limits),
    };
    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
