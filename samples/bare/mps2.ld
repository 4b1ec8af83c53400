/* Flash at address 0 and RAM at 0x20000000, as on QEMU's MPS2 boards. */
MEMORY
{
    flash (rx) : ORIGIN = 0, LENGTH = 512K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}

ENTRY(reset_handler)

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        *(.text .text.*)
        KEEP(*(.init))
        KEEP(*(.fini))
        *(.rodata .rodata.*)
        . = ALIGN(4);
        __init_array_start = .;
        KEEP(*(.init_array .init_array.*))
        __init_array_end = .;
    } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.* .ramfunc .fini_array)
        . = ALIGN(4);
        data_end = .;
    } > ram AT > flash
    data_in_flash = LOADADDR(.data);
    .bss : ALIGN(8) {
        __bss_start__ = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(8);
        __bss_end__ = .;
    } > ram
    end = .;
    __end__ = .;
    __stack = ORIGIN(ram) + LENGTH(ram);
}
