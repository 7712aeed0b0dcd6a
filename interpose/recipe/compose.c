#include "recipe/compose.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "recipe/answers.h"
#include "recipe/binaries.h"
#include "recipe/salt.h"
#include "store/entry.h"
#include "store/folder.h"
#include "store/journal.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NAME_SIZE 64

enum job_kind compose_job(const struct compile *compile)
{
    enum job_kind job = compile->targets->backend->job;
    return recipe_makes_executable(compile->recipe) && (job != JOB_NATIVE || settings.native) ? job
                                                                                              : JOB_NONE;
}

enum reason compose_begin(struct compile *compile, bool is_stored)
{
    const struct targets *targets = compile->targets;
    enum reason obstacle = is_stored && targets->backend->before_compile
                               ? targets->backend->before_compile(compile)
                               : REASON_NONE;
    /* A salt that is not stored would make every run compile. */
    if (is_stored && !obstacle)
        compile->salt = salt_choose(compile->recipe, key_has_files(compile->key), true, targets->quirks);
    key_watch(compile->key);
    return obstacle;
}

void compose_end(struct compile *compile, bool has_failed)
{
    if (compile->has_begun)
        compile->targets->backend->after_compile(compile, has_failed);
    claim_drop(&compile->turn);
    buffer_free(&compile->folders);
}

/* Fills an empty buffer with one cl_kernel of each kind, in the driver's order. */
static bool create_kernels(struct buffer *kernels, cl_program program, const struct targets *targets)
{
    if (targets->backend->create_kernels)
        return targets->backend->create_kernels(kernels, program, targets);
    const cl_icd_dispatch *next = targets->next;
    cl_uint count = 0;
    size_t listed = 1;
    /* To Mesa 25 a program without kernels is no executable. */
    if (next->clCreateKernelsInProgram(program, 0, NULL, &count) != CL_SUCCESS)
        return next->clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof listed, &listed, NULL) ==
                   CL_SUCCESS &&
               !listed;
    cl_kernel *room = (cl_kernel *)buffer_extend(kernels, count * sizeof *room);
    if (room && (!count || next->clCreateKernelsInProgram(program, count, room, NULL) == CL_SUCCESS))
        return true;
    buffer_truncate(kernels, 0);
    return false;
}

bool compose_answers(struct buffer *fields, cl_program program, const struct recipe *recipe,
                     const struct targets *targets)
{
    size_t opened = fields_open(fields, RECORD_ANSWERS);
    struct buffer kernels = {0};
    bool wants_kernels = recipe_makes_executable(recipe) && !targets->quirks->keeps_kernel_answers;
    bool answered = (!wants_kernels || create_kernels(&kernels, program, targets)) &&
                    answers_record(fields, program, buffer_span(&kernels), recipe, targets);
    for (size_t i = 0; i < kernels.size / sizeof(cl_kernel); i++)
        targets->next->clReleaseKernel(((cl_kernel *)kernels.data)[i]);
    buffer_free(&kernels);
    fields_close(fields, opened);
    return answered && !fields->failed;
}

bool compose_start(struct buffer *entry, cl_program program, const struct compile *compile, uint64_t build_ns,
                   struct span application)
{
    char *directory = getcwd(NULL, 0);
    entry_begin(entry);
    fields_add(entry, RECORD_MANIFEST, buffer_span(&compile->key->manifest));
    size_t opened = fields_open(entry, RECORD_RECIPE);
    recipe_write(compile->recipe, entry);
    fields_close(entry, opened);
    fields_add_text(entry, RECORD_DIRECTORY, directory);
    free(directory);
    fields_add_number(entry, RECORD_BUILD_NS, build_ns);
    fields_add(entry, RECORD_APPLICATION, application);
    if (!compose_answers(entry, program, compile->recipe, compile->targets))
        return false;
    fields_add_number(entry, RECORD_CREATED, clock_wall());
    if (compose_job(compile) == JOB_BINARY && salt_is_set(compile->salt)) {
        fields_add_digest(entry, RECORD_SALT, compile->salt);
        compile->targets->backend->add_files(compile, entry);
    }
    return !entry->failed;
}

void compose_restart(struct buffer *entry, struct span body)
{
    entry_begin(entry);
    FIELDS_EACH (field, body) {
        if (field.tag <= RECORD_ANSWERS || field.tag == RECORD_APPLICATION)
            fields_add(entry, field.tag, field.value);
    }
}

void compose_refusal(struct buffer *entry, struct span body)
{
    compose_restart(entry, body);
    fields_add_number(entry, RECORD_REFUSED, 1);
}

void compose_note_failure(struct span manifest, struct span application, enum reason reason)
{
    struct digest key = digest_of(manifest);
    struct buffer note = {0};
    log_note("%s: not stored: %s", digest_text(key).text, reason_row(reason)->name);
    entry_begin(&note);
    fields_add_number(&note, RECORD_CREATED, clock_wall());
    fields_add(&note, RECORD_APPLICATION, application);
    fields_add_text(&note, RECORD_OUTCOME, outcome_name(reason_row(reason)->outcome));
    fields_add_text(&note, RECORD_REASON, reason_row(reason)->name);
    fields_add(&note, RECORD_MANIFEST, manifest);
    if (entry_seal(&note, key))
        journal_add(buffer_span(&note));
    buffer_free(&note);
}

static void name_refusal(char name[NAME_SIZE], const struct key *key, const struct targets *targets)
{
    struct digest device = digest_pair(key->driver->digest, targets_describe(targets, 0)->properties);
    snprintf(name, NAME_SIZE, "drivers/refuses-%s", digest_text(device).text);
}

bool compose_driver_refuses(const struct key *key, const struct targets *targets)
{
    char name[NAME_SIZE];
    FILES_PATH(path);
    name_refusal(name, key, targets);
    return folder_path(path, name) && access(path, F_OK) == 0;
}

/* Whether the driver loads none of its binaries, and not just this program's. */
static bool refuses_simplest(const struct targets *targets)
{
    const cl_icd_dispatch *next = targets->next;
    const char *source = "kernel void simplest(global int *out) { out[0] = 1; }\n";
    struct recipe recipe = {.step = STEP_BUILD, .source = span_of_text(source)};
    struct buffer entry = {0};
    cl_program program = next->clCreateProgramWithSource(targets->context, 1, &source, NULL, NULL);
    bool refused =
        program &&
        next->clBuildProgram(program, targets->count, targets->devices, NULL, NULL, NULL) == CL_SUCCESS &&
        compose_answers(&entry, program, &recipe, targets) && binaries_take(&entry, program, targets) &&
        binaries_were_refused(binaries_prove(buffer_span(&entry), RECORD_BINARY, &recipe, targets));
    if (program)
        next->clReleaseProgram(program);
    buffer_free(&entry);
    return refused;
}

bool compose_prove(struct buffer *entry, const struct compile *compile)
{
    const struct targets *targets = compile->targets;
    const struct key *key = compile->key;
    struct span body = entry_body(buffer_span(entry));
    cl_int status = binaries_prove(body, RECORD_BINARY, compile->recipe, targets);
    if (!binaries_were_refused(status))
        return status == CL_SUCCESS;
    log_note("%s: the driver refuses its own binary (%d)", digest_text(key->digest).text, status);
    struct buffer refusal = {0};
    compose_refusal(&refusal, body);
    buffer_free(entry);
    *entry = refusal;
    if (settings.cache != CACHE_READONLY && refuses_simplest(targets)) {
        char name[NAME_SIZE];
        name_refusal(name, key, targets);
        folder_write(name, span_of_text("clshim-refuses 1\n"));
    }
    return true;
}
