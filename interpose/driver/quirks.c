#include "driver/quirks.h"

#define HEAD_SIZE 128
/* A Clang that does not know where its own headers are looks in "include" under the working directory. */
#define SYSTEM_HEADERS "include:/usr/local/include:/usr/include"
#define CLANG_PATHS "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH"

/* Newer drivers also take each of their variables with NEO_ or NEO_OCL_ before it. Their own cache overlooks
 * an edited header unless the source spells "#include" without a space. A build with nothing to say keeps the
 * log of the build before it. */
#define INTEL_GPU(name)                                                                                      \
    {                                                                                                        \
        .platform = name,                                                                                    \
        .opaque_variables = "NEOReadDebugKeys NEO_*ReadDebugKeys IGC_*Override*Path IGC_ShaderOverride",     \
        .effect_variables = "IGC_*Dump* IGC_Print* IGC_TimeStats*",                                          \
        .variables = "IGC_ExtraOCLOptions IGC_ExtraOCLInternalOptions IGC_EnableDPEmulation "                \
                     "NEO_FP64_EMULATION OverrideDefaultFP64Settings EnableLEO ONEAPI_PVC_SEND_WAR_WA "      \
                     "ZET_ENABLE_PROGRAM_DEBUGGING",                                                         \
        .cache_variables = "NEO_CACHE_DIR cl_cache_dir", .harmless_variables = "NEO_CACHE_*",                \
        .possible_variables = "IGC_* NEO_*",                                                                 \
        .option_variables = "IGC_ExtraOCLOptions IGC_ExtraOCLInternalOptions",                               \
        .opaque_file = "/tmp/IntelIGC/debugFlags/Options.txt", .folders = SYSTEM_HEADERS,                    \
        .companions = "libigc.so.1|libigc.so.2 libigdfcl.so.1|libigdfcl.so.2",                               \
        .binary_keeps_constants = true, .keeps_device_list = true, .stays_failed = true,                     \
        .remembers_builds = true, .checks_arguments = true, .overlooks_headers = true,                       \
    }

/* A cl.cfg in the working directory takes the place of the bundled one. */
#define INTEL_CPU(name)                                                                                      \
    {                                                                                                        \
        .platform = name,                                                                                    \
        .opaque_variables = "CL_CONFIG_REPLACE_IR_* CL_CONFIG_LLVM_OPTIONS OCLBACKEND_PLUGINS",              \
        .effect_variables = "CL_CONFIG_DUMP_*",                                                              \
        .variables =                                                                                         \
            "OPENCL_PROGRAM_COMPILE_OPTIONS CL_CONFIG_USE_VECTORIZER CL_CONFIG_USE_FAST_RELAXED_MATH "       \
            "CL_CONFIG_USE_VTUNE CL_CONFIG_CPU_TARGET_ARCH CL_CONFIG_CPU_VECTORIZER_MODE "                   \
            "CL_CONFIG_CPU_FORCE_*_SIZE CL_CONFIG_CPU_EXPENSIVE_MEM_OPT "                                    \
            "CL_CONFIG_CPU_RT_LOOP_UNROLL_FACTOR DISABLE_INFER_AS ICX_S2O NO_OVERRIDE_CLANG_VERSION",        \
        .harmless_variables = "CL_CONFIG_CPU_TBB_NUM_WORKERS", .possible_variables = "CL_CONFIG_*",          \
        .option_variables = "OPENCL_PROGRAM_COMPILE_OPTIONS", .opaque_file = "cl.cfg",                       \
        .folders = SYSTEM_HEADERS, .compiler_words = "clang LLVM", .bundle_folders = ". ..",                 \
        .bundled = "cl.cfg clbltfnshared.rtl cllibrary*",                                                    \
        .built_ins = {"clbltfn??.rtl", "clbltfn?9.rtl", "clbltfnz?.rtl"}, .binary_keeps_constants = true,    \
        .link_keeps_language = true, .keeps_device_list = true, .forgets_pointers = true,                    \
        .stays_failed = true, .frees_arguments = true, .checks_arguments = true, .names_directory = true,    \
        .recycles_buffers_from = 256 << 10, .pays_by_page = true, .fills_best_by = 256 << 10,                \
    }

#define MESA_CLANG                                                                                           \
    .clang_folders = "@/clang @/../lib/clang @/../llvm-#/lib/clang @/../../../clang /usr/lib/clang",         \
    .implied_headers = "opencl-c-base.h opencl-c.h"
/* The settings of Mesa's GPU back ends change what kernels answer, and the code in Mesa's cache. */
#define MESA_BACK_ENDS                                                                                       \
    "AMD_DEBUG AMD_FORCE_* ACO_* R600_* RADEON_* RADV_* INTEL_* ANV_* NIR_* ZINK_* NV50_* NOUVEAU_* NAK_* "  \
    "NVK_* PAN_MESA_* BIFROST_* MIDGARD_* ASAHI_* AGX_* FD_MESA_* IR3_* V3D_*"
#define MESA_REPLACEMENTS "RADEON_REPLACE_SHADERS INTEL_SHADER_ASM_READ_PATH IR3_SHADER_OVERRIDE_PATH"

/* Its binary is SPIR-V. What comes after that runs on a hit too, or is in a carried file that Mesa names by
 * the back end's settings. That name leaves out llvmpipe's vector width. */
#define RUSTICL                                                                                              \
    .platform = "rusticl", .backend = QUIRKS_MESA, .cache_variables = "MESA_SHADER_CACHE_DIR",               \
    .quotes_end_words = true, MESA_CLANG, .opaque_variables = MESA_REPLACEMENTS,                             \
    .effect_variables = "RUSTICL_DEBUG CLC_DEBUG MESA_SPIRV_DUMP_PATH",                                      \
    .variables = "RUSTICL_ENABLE RUSTICL_FEATURES RUSTICL_CL_VERSION RUSTICL_DEVICE_TYPE "                   \
                 "RUSTICL_MAX_WORK_GROUPS LP_NATIVE_VECTOR_WIDTH",                                           \
    .possible_variables = "RUSTICL_* " MESA_BACK_ENDS, .opaque_file = "opencl-c-base.h",                     \
    .folders = SYSTEM_HEADERS, .compiler_words = "clang LLVM SPIRV", .objects_keep_answers = true,           \
    .remembers_builds = true, .link_keeps_language = true, .keeps_device_list = true,                        \
    .overlooks_headers = true, .checks_arguments = true, .callbacks_lock_before = 25

/* A file's name has 38 characters, and from Mesa 26 on 62. */
#define MESA_CACHE(home)                                                                                     \
    {                                                                                                        \
        .folders = "MESA_SHADER_CACHE_DIR/mesa_shader_cache XDG_CACHE_HOME/mesa_shader_cache " home          \
                   "/.cache/mesa_shader_cache",                                                              \
        .carried = "?\?/??????????????????????????????????????*", .off_switch = "MESA_SHADER_CACHE_DISABLE", \
        .off_values = "1tTyY", .checks_files = true                                                          \
    }

static const struct quirks table[] = {
    {
        .platform = "Portable Computing Language",
        .opaque_variables = "POCL_BITCODE_FINALIZER POCL_BUILDING",
        .effect_variables = "POCL_LEAVE_* POCL_DEBUG_LLVM_* POCL_VECTORIZER_REMARKS POCL_CUDA_DUMP_*",
        .variables = "POCL_EXTRA_BUILD_FLAGS POCL_WORK_GROUP_METHOD POCL_WORK_GROUP_SPECIALIZATION "
                     "POCL_MAX_WORK_GROUP_SIZE POCL_BINARY_SPECIALIZE_WG POCL_KERNELLIB_NAME "
                     "POCL_LLVM_CPU_NAME POCL_IGNORE_CL_STD POCL_VECTORIZER_*_WIDTH POCL_CUDA_GPU_ARCH "
                     "POCL_WILOOPS_MAX_UNROLL_COUNT POCL_FULL_REPLICATION_THRESHOLD POCL_CPU_LOCAL_MEM_SIZE",
        .harmless_variables = "POCL_CACHE_DIR POCL_KERNEL_CACHE POCL_DEBUG POCL_TRACING* POCL_DEVICES "
                              "POCL_MAX_PTHREAD_COUNT POCL_PTHREAD_MIN_THREADS POCL_CPU_M??_CU_COUNT "
                              "POCL_MAX_COMPUTE_UNITS POCL_AFFINITY POCL_MEMORY_LIMIT",
        .possible_variables = "POCL_*",
        .option_variables = "POCL_EXTRA_BUILD_FLAGS",
        .folders = "include",
        .source_folders = "POCL_CACHE_DIR XDG_CACHE_HOME/pocl/* HOME/.cache/pocl/* /tmp/pocl/*",
        .compiler_words = "clang LLVM",
        .bundle_folders = "../share/pocl ../../share/pocl share/pocl",
        .bundled = "include/*.h",
        .built_ins = {"kernel-*.bc", "kernel-*-avx2.bc", "kernel-*-avx512.bc"},
        .plugins = "pocl/libpocl-devices-*.so",
        .processor_variable = "POCL_KERNELLIB_NAME",
        .shares_folders = true,
        .rebuild_drops_devices = true,
        .default_words = "cl-kernel-arg-info",
        .backend = QUIRKS_POCL,
        .cache_variables = "POCL_CACHE_DIR",
        .binary_keeps_constants = true,
        .link_keeps_language = true,
        .keeps_device_list = true,
        .forgets_pointers = true,
        .objects_keep_answers = true,
        .own_cache =
            {.folders = "POCL_CACHE_DIR XDG_CACHE_HOME/pocl/kcache HOME/.cache/pocl/kcache /tmp/pocl/kcache",
             .carried = "*/program.bc */build.log */last_accessed */clshim.mark */*/*/*.so */*/*/*.so.o",
             .off_switch = "POCL_KERNEL_CACHE",
             .off_values = "^1"},
        .frees_arguments = true,
        .checks_arguments = true,
    },
    {
        .platform = "NVIDIA CUDA",
        .effect_variables = "DUMP_KNOBS_TO_FILE",
        /* Hardly any of these is documented, so all that could reach its compilers are in the key. Some have
           a hexadecimal number for a name. */
        .harmless_variables = "CUDA_*COREDUMP* CUDA_FORCE_PRELOAD_LIBRARIES CUDA_DISABLE_PERF_BOOST",
        .possible_variables = "NVCL_* NVVM* LIBNVVM_* CUDA_FORCE_* CUDA_DISABLE_* CUDA_ENABLE_* CUDA_TEST_* "
                              "CUDA_DEVCODE_* CUDA_PREFER_* CAN_FINALIZE_DEBUG CUDA_AMODEL_* CUDA_0* CUDA_1* "
                              "CUDA_2* CUDA_3* CUDA_4* CUDA_5* CUDA_6* CUDA_7* CUDA_8* CUDA_9* CUDA_a* "
                              "CUDA_b* CUDA_c* CUDA_d* CUDA_e* CUDA_f* CUDA_GRID_SIZE_COMPAT "
                              "DISABLE_MERCURY_IMAGE_DCI FORCE_ENABLE_COOPERATIVE_LAUNCH_PATCH",
        .folders = SYSTEM_HEADERS,
        .compiler_words = "nvidia",
        .companions = "libnvidia-nvvm.so.4|libnvidia-compiler.so.* libnvidia-ptxjitcompiler.so.1",
        /* A file for PTX holds the whole of it, with the driver's date and the GPU's kind, as its key. */
        .own_cache = {.folders = "CUDA_CACHE_PATH HOME/.nv/ComputeCache",
                      .carried = "?/?/*",
                      .off_switch = "CUDA_CACHE_DISABLE",
                      .off_values = "1tTyY"},
        .backend = QUIRKS_NVIDIA,
        .cache_variables = "CUDA_CACHE_PATH",
        /* A small buffer is cheap only while another keeps their block of 2 MiB alive. */
        .recycles_buffers_from = 1,
        .link_keeps_language = true,
        .keeps_device_list = true,
        .overlooks_headers = true,
        .compiles_with_kernels = true,
        .frees_arguments = true,
        .checks_arguments = true,
    },
    INTEL_GPU("Intel(R) OpenCL Graphics"),
    INTEL_GPU("Intel(R) OpenCL HD Graphics"),
    INTEL_CPU("Intel(R) OpenCL"),
    INTEL_CPU("Intel(R) CPU Runtime*"),
    {RUSTICL, .before = 23, .keeps_kernel_answers = true, .own_cache = MESA_CACHE("~")},
    {RUSTICL, .own_cache = MESA_CACHE("HOME")},
    {
        .platform = "Clover",
        .cache_variables = "MESA_SHADER_CACHE_DIR",
        .effect_variables = "CLOVER_DEBUG*",
        .variables = "CLOVER_EXTRA_*_OPTIONS CLOVER_*_VERSION_OVERRIDE CLOVER_DEVICE_TYPE",
        .opaque_variables = MESA_REPLACEMENTS,
        .possible_variables = "CLOVER_* " MESA_BACK_ENDS,
        MESA_CLANG,
        .bundle_folders = "clc ../clc ../share/clc ../../share/clc",
        .bundled = "*.bc",
        .option_variables = "CLOVER_EXTRA_BUILD_OPTIONS CLOVER_EXTRA_COMPILE_OPTIONS",
        .folders = SYSTEM_HEADERS,
        .compiler_words = "clang LLVM SPIRV",
        .keeps_device_list = true,
    },
    {
        .platform = "AMD Accelerated Parallel Processing",
        .source_folders = "TMPDIR/*/* /tmp/*/*",
        .opaque_variables = "AMD_OCL_SUBST_OBJFILE AMD_OCL_SC_LIB OCL_STUB_PROGRAMS OCL_CODE_CACHE_ENABLE",
        .effect_variables = "AMD_COMGR_SAVE_* AMD_COMGR_*_LOGS AMD_COMGR_TIME_STATISTICS "
                            "GPU_DUMP_CODE_OBJECT LLD_REPRODUCE",
        .variables =
            "AMD_OCL_*_OPTIONS AMD_OCL_*_OPTIONS_APPEND AMD_COMGR_DRIVER_OPTIONS_APPEND "
            "AMD_GPU_FORCE_SINGLE_FP_DENORM GPU_ENABLE_WAVE32_MODE GPU_ENABLE_WGP_MODE GPU_ENABLE_LC "
            "GPU_ENABLE_PAL GPU_FORCE_64BIT_PTR GPU_FORCE_OCL20_32BIT CL_KHR_FP64 OPENCL_VERSION "
            "HSA_OVERRIDE_GFX_VERSION HSA_XNACK LLVM_PATH",
        .cache_variables = "AMD_COMGR_CACHE_DIR",
        .harmless_variables = "AMD_COMGR_CACHE* AMD_OCL_WAIT_COMMAND",
        .possible_variables = "AMD_OCL_* AMD_COMGR_*",
        .option_variables = "AMD_OCL_BUILD_OPTIONS AMD_OCL_BUILD_OPTIONS_APPEND AMD_OCL_LINK_OPTIONS "
                            "AMD_OCL_LINK_OPTIONS_APPEND AMD_COMGR_DRIVER_OPTIONS_APPEND",
        .folder_variables = CLANG_PATHS,
        .folders = SYSTEM_HEADERS,
        .clang_folders = "./lib/clang LLVM_PATH/lib/clang @/../llvm/lib/clang @/llvm/lib/clang",
        .companions = "libamd_comgr.so.2|libamd_comgr.so.3|libamd_comgr.so.1",
    },
    /* It may be any of the others under a new name, so all of their variables count for it too. So does
     * every other variable, but for those that only describe a session or a job, or find and log things. */
    {
        .platform = "",
        .harmless_variables =
            "CLSHIM_* OCL_ICD_* OPENCL_LAYER* OPENCL_VENDOR_PATH LD_* LTTNG_* NVTX_* AWS_* SSL_CERT_* "
            "*_proxy *_PROXY *CACHE_DIR *CACHE_PATH cl_cache_dir *_VISIBLE_DEVICES *SAN_OPTIONS _ HOME PWD "
            "OLDPWD TMP TMPDIR TEMP PATH USER LOGNAME HOSTNAME MAIL SHELL SHLVL PS? LS_COLORS LINES COLUMNS "
            "LANG LANGUAGE LC_* TERM* COLORTERM TMUX* STY WINDOW* KONSOLE_* GNOME_* KDE_* KITTY_* VTE_* "
            "VSCODE_* DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_* DBUS_* DESKTOP_* GIO_LAUNCHED_* "
            "SESSION_MANAGER SSH_* SUDO_* GPG_* INVOCATION_ID JOURNAL_STREAM SYSTEMD_* MANAGERPID MAKE* "
            "MFLAGS PYTEST_* JPY_* SLURM* SRUN_* PBS_* LSB_* OMPI_* PMI* HYDRA_* KUBERNETES_* CI_* GITHUB_* "
            "RUNNER_*",
        .quotes_end_words = true,
        .names_directory = true,
        .overlooks_headers = true,
        .folder_variables = CLANG_PATHS,
        .folders = SYSTEM_HEADERS,
    },
};

_Static_assert(COUNT_OF(table) <= 16, "variables.c has a bit for each row");

const struct quirks *quirks_for_version(const char *platform, unsigned version)
{
    const struct quirks *row = table;
    while ((*row->platform && !quirks_match(span_of_text(row->platform), span_of_text(platform))) ||
           (row->before && (!version || version >= row->before)))
        row++;
    return row;
}

const struct quirks *quirks_for(const char *platform)
{
    return quirks_for_version(platform, 0);
}

bool quirks_match(struct span pattern, struct span name)
{
    /* After a mismatch, the last "*" takes one more character. */
    size_t at = 0, used = 0, star = 0, star_end = 0;
    while (used < name.size || at < pattern.size) {
        if (at < pattern.size && pattern.data[at] == '*') {
            star = ++at;
            star_end = used;
        } else if (at < pattern.size && used < name.size &&
                   (pattern.data[at] == '?' || pattern.data[at] == name.data[used])) {
            at++;
            used++;
        } else if (star && star_end < name.size) {
            at = star;
            used = ++star_end;
        } else {
            return false;
        }
    }
    return true;
}

bool quirks_match_any(const char *patterns, struct span name)
{
    for (struct span rest = span_of_text(patterns), pattern; span_split(&rest, " ", &pattern);) {
        if (quirks_match(pattern, name))
            return true;
    }
    return false;
}

bool quirks_head_has(struct span content, const char *text)
{
    return content.data &&
           span_contains(span_of(content.data, content.size < HEAD_SIZE ? content.size : HEAD_SIZE), text);
}

const struct quirks *quirks_row(unsigned index)
{
    return index < COUNT_OF(table) ? &table[index] : NULL;
}
