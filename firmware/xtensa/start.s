# Entry, and Linux's read and write, for a program with no C library.
        .text
        .literal_position
        .literal .Lmain, main

        .global _start
        .p2align 2
_start: l32r    a8, .Lmain
        callx8  a8
        or      a6, a10, a10
        movi    a2, 118         # exit
        syscall

        .global system_call     # (number, file, buffer, size)
        .p2align 2
system_call:
        entry   a1, 32
        or      a6, a3, a3
        or      a3, a4, a4
        or      a4, a5, a5
        syscall
        retw
