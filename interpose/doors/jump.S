/* dlsym. The C library decides what RTLD_NEXT and RTLD_DEFAULT mean from its return address, so a lookup that we
 * leave alone must reach it by a true jump, which C cannot promise. */
    .text
    .globl dlsym
    .type dlsym, %function
    .hidden dlsym_choose
    .p2align 4
dlsym:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    movq (%rsp), %rdx
    subq $24, %rsp
    .cfi_adjust_cfa_offset 24
    movq %rdi, (%rsp)
    movq %rsi, 8(%rsp)
    call dlsym_choose
    movq (%rsp), %rdi
    movq 8(%rsp), %rsi
    addq $24, %rsp
    .cfi_adjust_cfa_offset -24
    testq %rax, %rax
    jnz 1f
    jmp *%rdx
1:  ret
#elif defined(__aarch64__)
    hint #34 /* bti c */
    stp x29, x30, [sp, #-32]!
    .cfi_adjust_cfa_offset 32
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    stp x0, x1, [sp, #16]
    mov x2, x30
    bl dlsym_choose
    mov x17, x0
    mov x16, x1
    ldp x0, x1, [sp, #16]
    ldp x29, x30, [sp], #32
    .cfi_adjust_cfa_offset -32
    .cfi_restore x29
    .cfi_restore x30
    cbnz x17, 1f
    br x16
1:  mov x0, x17
    ret
#endif
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", %progbits
