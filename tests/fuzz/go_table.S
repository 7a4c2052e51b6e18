/* Go's table, of VERSION 18 or 20, for one function with one inlined call. */
    .globl _start
_start:
    .zero 32

    .section .gopclntab, "a"
header:
    .long 0xfffffff0 + (VERSION - 18) / 2
    .byte 0, 0, 1, 8
    .quad 1, 1, 0
    .quad names - header, units - header, files - header, values - header, functions - header
names:
    .asciz "main.main"
inlined_name:
    .asciz "main.stir"
units:
    .long 0
files:
    .asciz "main.go"
values:
    .byte 0
sizes:
    .byte 2, 4, 48, 28, 0
file_numbers:
    .byte 2, 32, 0
lines:
    .byte 20, 8, 6, 24, 0
inline_indexes:
    .byte 0, 8, 2, 8, 1, 16, 0
functions:
    .long 0, function - functions, 32
function:
    .long 0, 0, 0, 0, sizes - values, file_numbers - values, lines - values, 3, 0
#if VERSION == 20
    .long 9
#endif
    .byte 0, 0, 0, 4
    .long 0, 0, inline_indexes - values
    .long -1, -1, -1, 0
inline_tree:
#if VERSION == 18
    .long 0, 0
#endif
    .long 0, inlined_name - names, 4, 0

    .section .noptrdata, "aw"
    .quad header, names
    .zero 8 * 20
    .quad _start
    .zero 8 * (VERSION - 3)
    .quad inline_tree
