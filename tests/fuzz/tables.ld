/* Lays a guest out as unwind.c does its input. */
ENTRY(main)
SECTIONS
{
    . = 0x10000;
    .text : { *(.text .text.* .ARM.extab*) . = ALIGN(16); }
    .ARM.exidx : { *(.ARM.exidx*) }
    .eh_frame : { *(.eh_frame) }
}
