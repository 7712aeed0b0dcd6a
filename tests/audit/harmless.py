"""What drivers read that need not be in the key: (drivers, kind, patterns, why). "~" is the test's folder."""
POCL = "pocl pocl7"
MESA = "rusticl rusticl25"

HARMLESS = [
    ("all", "variable", "TEST_* OCL_ICD_* OPENCL_LAYER* OPENCL_VENDOR_PATH",
     "They choose the driver, which is keyed."),
    ("all", "file", "*.icd */libOpenCL.so* */libwatch.so */libno-gpu.so */lib?san.so* */libubsan.so*",
     "The loader and the test's own."),
    ("all", "variable", "HOME XDG_CACHE_HOME TMP TMPDIR TEMP TEMPDIR PWD",
     "Where temporary files and the driver's own cache go. Only debug information names such a folder."),
    ("all", "variable", "GLIBCXX_TUNABLES", "The size of the C++ library's reserve of memory."),
    ("all", "variable", "bar LLVM_IGNORED_ENV_VAR",
     "LLVM asks only to keep its passes from being linked out."),
    ("all", "variable", "LLVM_OVERRIDE_PRODUCER LLD_VERSION ELF_PACKAGE_METADATA",
     "Labels in a file, not code."),
    ("all", "variable", "AS_SECURE_LOG_FILE", "Only for Apple's assembly."),
    ("all", "file", "/proc/* /sys/* /dev/*",
     "The hardware and the process. The device's properties are keyed."),
    ("all", "file", """*/ld-linux* */libc.so* */libm.so* */libdl.so* */librt.so* */libpthread.so*
     */libgcc_s.so* */libstdc++.so*""",
     "The C and C++ runtimes, whose behaviour standards fix."),
    ("all", "file", """*/libz.so* */libzstd.so* */liblzma.so* */libxml2.so* */libicu* */libiconv.so*
     */libedit.so* */libtinfo.so* */libbsd.so* */libmd.so* */libffi.so* */libz3.so*""",
     "LLVM links them for compression, its shell, its interpreter and its analyser. They generate no code."),
    (f"{POCL} intel", "variable", "HWLOC_*", "The layout of cores, for placing threads."),
    (f"{POCL} amd", "variable", "PATH COMPILER_PATH LIBRARY_PATH",
     "Where clang looks for a linker and the C runtime."),
    (f"{POCL} amd", "variable", "ROCM_PATH HIP_PATH HIP_DEVICE_LIB_PATH",
     "Clang uses them for HIP, not OpenCL."),
    (f"{POCL} amd", "file", "*/.hipVersion */hip/version */include/cuda.h", "Clang looks for HIP and CUDA."),
    (f"{POCL} amd", "variable", "CLANG_NO_DEFAULT_CONFIG CONDA_BUILD_SYSROOT",
     "Clang's own settings, of which none is installed beside the driver. One that is read shows as a file."),

    (POCL, "variable", "POCL_CACHE_DIR POCL_KERNEL_CACHE POCL_DEBUG POCL_TRACING",
     "Its own cache and its log."),
    (POCL, "variable", """POCL_DEVICES POCL_AFFINITY POCL_MEMORY_LIMIT POCL_MAX_PTHREAD_COUNT
     POCL_PTHREAD_MIN_THREADS POCL_MAX_COMPUTE_UNITS POCL_CPU_MAX_CU_COUNT""",
     "Devices, threads and memory. A device's kind is keyed."),
    (POCL, "program", "ld", "It wraps finished machine code as a shared library."),
    (POCL, "file", "/*/*-release /etc/debian_version", "Clang chooses the linker's flags by them."),
    (POCL, "file", "~/pocl/*", "Its own cache, which it keys by the preprocessed source."),
    (POCL, "file", "*/libhwloc.so* */libudev.so* */libturbojpeg.so*",
     "Hardware discovery, and built-in kernels."),

    ("intel", "variable", "CL_CONFIG_CPU_TBB_NUM_WORKERS DPCPP_CPU_* SYCL_CPU_* TBB_*",
     "Threads and memory."),
    ("intel", "variable", """CL_ITT_CONFIG_* INTEL_ITTNOTIFY_GROUPS INTEL_LIBITTNOTIFY64 KMP_FOR_T*
     CL_DISABLE_STACK_TRACE""",
     "Profiling and crash reports, which work alike on a hit."),
    ("intel", "file", "*/libtbb* */libocl_svml_*",
     "Kernels call them at run time; a binary holds none of their code."),
    ("intel", "file", "*/libimf.so */libsvml.so */libirng.so */libintlc.so*",
     "The C runtime of Intel's compiler."),
    ("intel", "file", "*/lib/clbltfnshared.rtl", "The second place for a file that is keyed in the first."),
    ("intel", "file", "~/modules.idx", "Clang's index of modules. Its only modules are inside its library."),

    (MESA, "variable", """GALLIUM_* GALLIVM_* LP_* DRAW_* TGSI_* R600_* LIBGL_* MESA_LOADER_*
     MESA_SPIRV_DEBUG MESA_SPIRV_FORCE_UNSTRUCTURED MESA_GLSL_DISABLE_IO_OPT MESA_PROCESS_NAME
     RUST_MIN_STACK""",
     "They steer what follows SPIR-V, which runs on a hit too. For carried files, see TRIED."),
    (MESA, "variable", "[a-z]*_*", "The options of drirc, which are for OpenGL."),
    (MESA, "variable", "MESA_*_CACHE_*", "Its own cache."),
    (MESA, "file", "~/mesa/*", "Its own cache."),
    (MESA, "file", "*/clc/spirv64-mesa3d-.spv",
     "Built-in functions are linked after SPIR-V, on a hit too, and before a carried file is named."),
    (MESA, "file", "*/libdrm* */libexpat.so* */libsensors.so* */libelf[.-]*", "For the back ends."),

    ("intel-gpu", "variable", """ZE_AFFINITY_MASK ZE_ENABLE_PCI_ID_DEVICE_ORDER ZEX_NUMBER_OF_CCS
     MakeAllBuffersResident""",
     "Devices, engines and memory."),
    ("intel-gpu", "variable", "cl_cache_dir", "Its own cache."),
    ("intel-gpu", "file", "~/cl_cache/*", "Its own cache."),
    ("intel-gpu", "file", "~/igdrcl.config", "Read only with NEOReadDebugKeys, which is a bypass."),
    ("intel-gpu", "file", "*/libva.so*", "For sharing video surfaces."),

    ("amd", "variable", "HSA_* HSAKMT_* ROCR_VISIBLE_DEVICES",
     "Queues, memory and devices. The instruction set that they choose is in the device's name."),
    ("amd", "variable", """AMD_CPU_AFFINITY AMD_DIRECT_DISPATCH AMD_OCL_WAIT_COMMAND AMD_OPT_FLUSH
     AMD_SERIALIZE_* AMD_THREAD_TRACE_ENABLE GPU_ANALYZE_HANG GPU_*BLIT_* GPU_*_SIZE GPU_DEVICE_ORDINAL
     GPU_ENABLE_COOP_GROUPS GPU_ENABLE_HW_P2P GPU_ENABLE_LARGE_ALLOCATION GPU_FLUSH_ON_EXECUTION
     GPU_FORCE_QUEUE_PROFILING GPU_IFH_MODE GPU_IMAGE_* GPU_MAX_* GPU_MIPMAP GPU_NUM_*
     GPU_PRINT_CHILD_KERNEL GPU_RAW_TIMESTAMP GPU_SELECT_COMPUTE_RINGS_ID GPU_SINGLE_ALLOC_PERCENT
     GPU_STREAMOPS_CP_WAIT GPU_USE_* GPU_WAVES_PER_SIMD GPU_WAVE_LIMIT_* GPU_WORKLOAD_SPLIT
     OCL_SET_SVM_SIZE OCL_SYSMEM_REQUIREMENT OPENCL_USE_NC_MEMORY_POLICY""",
     "Launches, copies and memory. The largest work-group and the extensions are keyed as properties."),
    ("amd", "variable", "AMD_LOG_* CL_AGENT", "Its log and its tracer, which work alike on a hit."),
    ("amd", "variable", "OCL_CODE_CACHE_RESET", "Only with OCL_CODE_CACHE_ENABLE, which is a bypass."),
    ("amd", "variable", "OBJC_INCLUDE_PATH OBJCPLUS_INCLUDE_PATH", "Only for Objective-C."),
    ("amd", "variable", "SOURCE_DATE_EPOCH", "Only for __DATE__ and __TIME__, which are a bypass."),
    ("amd", "file", "~/comgr-* /tmp/OCL*", "It wrote them itself, a step earlier."),

    ("nvidia", "variable", "CUDA_CACHE_*", "Its own cache."),
    ("nvidia", "file", "~/cuda/* ~/.nv/*", "Its own cache."),
    ("nvidia", "file", "~/dep-*.d", "It wrote this list of headers itself, for its own cache."),
    ("nvidia", "variable", """CUDA_VISIBLE_DEVICES CUDA_DEVICE_* CUDA_MANAGED_* CUDA_LAUNCH_BLOCKING
     CUDA_MPS_* CUDA_AUTO_BOOST CUDA_SCALE_LAUNCH_QUEUES CUDA_MODULE_* CUDA_*COREDUMP* CUDA_LOG_FILE
     CUDA_INJECTION* CUDA_FORCE_PRELOAD_LIBRARIES""",
     "Devices, launches, loading and debugging, as NVIDIA documents them."),
    ("nvidia", "variable", """CUDA_BUFFER_PAGE_IN* CUDA_CONFIDENTIAL_COMPUTE_* CUDA_COPY_SPLIT_THRESHOLD_MB
     CUDA_DISABLE_PERF_BOOST CUDA_DROP_TO_IDLE CUDA_EGL* CUDA_GRAPHS_* CUDA_REDUCE_API_SERIALIZATION
     CUDA_SET_WATCHDOG CUDA_USE_NVP2P CUDBG_* NV_OPENCL_*PIN* NV_OPENCL_DISABLE_UVM NV_PROFILE_* __RM_*
     __CUDA_DISABLE_FORWARD_COMPATIBILITY""",
     "Undocumented. By their names: memory, copies, power, graphics, debuggers and the kernel module."),
    ("nvidia", "file", "*/nvidia-application-profiles*", "Settings for graphics and power."),
    ("nvidia", "file", "*/libcuda.so*",
     "It loads and launches code, and is released with the keyed compilers under the keyed version."),
    ("nvidia", "file", "*/cl_kernel.h", "It looks for a header of its own, and then uses the one inside it."),
    ("nvidia", "variable", "*\ufffd*", "The name is not text, so no one sets it."),
]

# Carried files and machine code hold the back end's work too. So the audit sets those of these variables that
# are read and not keyed, and compares what is compiled. A pattern without a value is set to 1, and one that
# begins with "-" is left out: those put another driver or a debugger in this one's place.
TRIED = {
    POCL: "POCL_AFFINITY POCL_MEMORY_LIMIT POCL_*THREAD* POCL_*_CU_COUNT POCL_*_UNITS POCL_DEBUG=all",
    MESA: """-GALLIUM_DRIVER -GALLIUM_DDEBUG -GALLIUM_RBUG -GALLIUM_TRACE* -GALLIUM_TESTS -GALLIUM_HUD*
          -GALLIUM_NOOP GALLIUM_OVERRIDE_CPU_CAPS=sse2 GALLIVM_PERF=all LP_PERF=all DRAW_USE_LLVM=0
          LP_NATIVE_VECTOR_WIDTH=128 GALLIUM_* GALLIVM_* LP_* DRAW_* TGSI_* MESA_SPIRV_*
          MESA_GLSL_DISABLE_IO_OPT [a-z]*_*=true""",
    # Only documented ones that concern no other process.
    "nvidia": """CUDA_MODULE_*LOADING=EAGER CUDA_LAUNCH_BLOCKING CUDA_DEVICE_MAX_CONNECTIONS
              CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_SCALE_LAUNCH_QUEUES=2x CUDA_FORCE_PRELOAD_LIBRARIES""",
}
