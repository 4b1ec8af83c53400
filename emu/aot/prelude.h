/* What generated code is written in. It is compiled by gcc with the flags in compiler.c, after
 * arch/cpu.h and abi.h, and is no part of the library.
 *
 * Guest registers live in the pins and the gp_cpu. Each statement that can leave takes those as
 * inputs, so the compiler has stored them by then, yet may keep using the copies that it has in
 * host registers. AT is where the guest is: (offset, instructions charged and not yet run,
 * gp_cpu.state). */

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;
typedef long double f80;
#define VECTOR(lane) typedef lane lane##v [[gnu::vector_size(16)]]
VECTOR(u8);
VECTOR(u16);
VECTOR(u32);
VECTOR(u64);
VECTOR(s8);
VECTOR(s16);
VECTOR(s32);
VECTOR(s64);
typedef u8v vector;

register char *biased_cpu __asm__("rbx");
register struct gp_aot_link *link __asm__("r13");
register u64 pin0 __asm__("r12"), pin1 __asm__("rbp"), pin2 __asm__("r8"), pin3 __asm__("r9"),
    pin4 __asm__("r10"), pin5 __asm__("r11"), pin6 __asm__("rsi");
#define PINNED "r"(pin0), "r"(pin1), "r"(pin2), "r"(pin3), "r"(pin4), "r"(pin5), "r"(pin6)
[[gnu::visibility("hidden")]] extern const u64 bias;

#define CPU (*(struct gp_cpu *)(biased_cpu - GP_AOT_CPU_BIAS))
/* As operands. The compiler cannot tell the link from the gp_cpu, and has its address at hand. */
#define ANY_STATE "m"(*(const char (*)[])link), PINNED
#define REG(type, number) (*(type *)&CPU.reg[number])
#define BANK(type, offset)                                                                         \
    (((struct [[gnu::packed]] { type value; } *)(CPU.bank + (offset)))->value)
/* It defines a type, so what it initialises can be __auto_type but not auto. */
#define AS(to, from, value)                                                                        \
    (((union {                                                                                     \
         from before;                                                                              \
         to after;                                                                                 \
     }){value})                                                                                    \
         .after)
#define ENTRY(name) [[gnu::used, gnu::noipa]] static u64 name(unsigned side)
#define SIDE_ENTRY(name, function, side)                                                           \
    __asm__(".pushsection .aside, \"ax\";" #name ": mov $" #side ", %edi; jmp " #function          \
            "; .popsection")
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define WITH_CHANCE(condition, percent)                                                            \
    __builtin_expect_with_probability(!!(condition), 1, (percent) / 100.)

/* ---- Calling out ---- */

#define CALL_OUT(kind, size, offset, count, state)                                                 \
    "call *(%%r13); .long bias - ., " #offset "; .short " #count ", " #size "; .byte " #kind       \
    ", " #state ";"
#define WITH(macro, ...) macro(__VA_ARGS__)
#define SPREAD(...) __VA_ARGS__
#define OUT(kind, size, at) WITH(CALL_OUT, kind, size, SPREAD at)
#define ASIDE(code) ".pushsection .aside, \"ax\"; 9: " code ".popsection;"

#define CHARGE(kind, size, count, at)                                                              \
    __asm__ volatile("sub $" #count ", %%r15; js 9f; 8:" ASIDE(OUT(kind, size, at) "jmp 8b;")      \
                     :                                                                             \
                     : ANY_STATE)
/* CHARGE in two parts, for when there are flags to store between them. */
#define OVERDRAWN(count)                                                                           \
    ({                                                                                             \
        bool negative;                                                                             \
        __asm__ volatile("sub $" #count ", %%r15" : "=@ccs"(negative));                            \
        negative;                                                                                  \
    })
#define ASK(kind, size, at) __asm__ volatile(OUT(kind, size, at) : : ANY_STATE)

// clang-format off
/* Puts the run's gp_block in rax. Each site asks for it once. */
#define FIND_BLOCK(size, at)                                                                       \
    ".pushsection .bss; .balign 8; 6: .zero 8; .popsection;"                                       \
    "5: mov 6b(%%rip), %%rax; test %%rax, %%rax; jz 9f;"                                           \
    ASIDE(OUT(SITE_FIRST_TRACE, size, at)                                                          \
          "mov " LINK_LEARNT ", %%rax; mov %%rax, 6b(%%rip); jmp 5b;")

/* gp_take_shortcut(), in assembly so that the compiler keeps its registers and its view of the
 * gp_cpu. A run that goes on by a direct jump STAYS, and any other LEAVES. */
#define STAYS ""
#define LEAVES "mov " BLOCK_NEXT_BASE "(%%rax), %%rax; mov %%rax, " SHORTCUT_BASE ";"
#define TRACE(end, size, at)                                                                       \
    __asm__ volatile(                                                                              \
        FIND_BLOCK(size, at)                                                                       \
        "mov " BLOCK_KEY "(%%rax), %%rcx; sub " SHORTCUT_BASE ", %%rcx;"                           \
        "cmp " SHORTCUT_SIZE ", %%rcx; jae 9f;"                                                    \
        "mov %%rax, " SHORTCUT_LAST ";" end                                                        \
        "mov " SHORTCUT_COUNTS ", %%rax; incq (%%rax, %%rcx, 8); 8:"                               \
        ASIDE(LOAD_SP "; call *" LINK_REPORT "; jmp 8b;")                                          \
        :                                                                                          \
        : [sp] "rm"(SP), ANY_STATE                                                                 \
        : "rax", "rcx", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",    \
          "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")
// clang-format on

/* For a run that a call or a return leads to, where there is no shortcut. */
#define REPORT(size, at)                                                                           \
    do {                                                                                           \
        struct gp_block *block;                                                                    \
        __asm__ volatile(FIND_BLOCK(size, at) : "=a"(block) : ANY_STATE);                          \
        u64 kept2 = pin2, kept3 = pin3, kept4 = pin4, kept5 = pin5, kept6 = pin6;                  \
        link->tracer.report(link->tracer.context, block, SP);                                      \
        pin2 = kept2, pin3 = kept3, pin4 = kept4, pin5 = kept5, pin6 = kept6;                      \
    } while (0)

#define LEAVE(kind, size, at)                                                                      \
    do {                                                                                           \
        __asm__ volatile(OUT(kind, size, at) : : ANY_STATE);                                       \
        __builtin_unreachable();                                                                   \
    } while (0)
#define DEFER(condition, at)                                                                       \
    if (RARELY(condition))                                                                         \
    LEAVE(SITE_DEFERRED, 0, at)
#define RAISE_FLOAT_FLAGS(at) __asm__ volatile(OUT(SITE_FLOAT_FLAGS, 0, at) : "+m"(CPU) : PINNED)

/* ---- Control ---- */

[[gnu::noipa, maybe_unused]] static u64 probe_further(u64 pc)
{
    struct gp_aot_entry *entry = gp_aot_probe(link, pc);
    return entry->function ? entry->function(0) : pc;
}

[[gnu::always_inline]] static inline u64 go(ADDRESS pc)
{
    struct gp_aot_entry *entry = &link->entries[gp_aot_first_slot(pc)];
    if (RARELY((ADDRESS)entry->pc != pc))
        return probe_further(pc);
    return entry->function(0);
}

[[gnu::always_inline]] static inline bool may_read_flags(ADDRESS pc)
{
    return link->entries[gp_aot_first_slot(pc)].pc != pc;
}

/* ---- Guest memory. CHECKED is for a 64-bit base that may lie outside it. ---- */

#define CHECKED "test %q[base], " LINK_OUTSIDE_MEMORY "; jnz 9f;"
#define SAFE ""
#define ACCESS(check, instruction, at)                                                             \
    check "7: " instruction ";" ASIDE(                                                             \
        OUT(SITE_FAULT, 0, at)) ".pushsection .fixups; .long 7b - ., 9b - .; .popsection"
#define GUEST "%c[displacement](%%r14, %q[base])"
#define PLACE(address, offset) [base] "r"((u64)(address)), [displacement] "i"(offset), ANY_STATE

#define LOAD(form, value, check, address, offset, at)                                              \
    __asm__ volatile(ACCESS(check, LOAD_##form, at)                                                \
                     : "=" INTO_##form(value)                                                      \
                     : PLACE(address, offset))
#define STORE(form, value, check, address, offset, at)                                             \
    __asm__ volatile(ACCESS(check, STORE_##form, at) : : FROM_##form(value), PLACE(address, offset))

/* Loads give 64 bits, so that the compiler need not extend them again. */
#define LOAD_u8 "movzbl " GUEST ", %k0"
#define LOAD_u16 "movzwl " GUEST ", %k0"
#define LOAD_u32 "movl " GUEST ", %k0"
#define LOAD_u64 "movq " GUEST ", %q0"
#define LOAD_u16_swapped "movzwl " GUEST ", %k0; rolw $8, %w0"
#define LOAD_u32_swapped "movbel " GUEST ", %k0"
#define LOAD_u64_swapped "movbeq " GUEST ", %q0"
#define LOAD_vector "vmovdqu " GUEST ", %0"
#define LOAD_f80 "fldt " GUEST
#define STORE_u8 "movb %b0, " GUEST
#define STORE_u16 "movw %w0, " GUEST
#define STORE_u32 "movl %k0, " GUEST
#define STORE_u64 "movq %q0, " GUEST
#define STORE_u16_swapped "movbew %w0, " GUEST
#define STORE_u32_swapped "movbel %k0, " GUEST
#define STORE_u64_swapped "movbeq %q0, " GUEST
#define STORE_vector "vmovdqu %0, " GUEST
#define STORE_f80 "fld %%st(0); 7: fstpt " GUEST
#define INTO_u8 "r"
#define INTO_u16 "r"
#define INTO_u32 "r"
#define INTO_u64 "r"
#define INTO_u16_swapped "r"
#define INTO_u32_swapped "r"
#define INTO_u64_swapped "r"
#define INTO_vector "x"
#define INTO_f80 "t"
#define FROM_u8(value) "ri"((s8)(value))
#define FROM_u16(value) "ri"((s16)(value))
#define FROM_u32(value) "ri"((s32)(value))
#define FROM_u64(value) "re"((u64)(value))
#define FROM_u16_swapped(value) "r"((u16)(value))
#define FROM_u32_swapped(value) "r"((u32)(value))
#define FROM_u64_swapped(value) "r"((u64)(value))
#define FROM_vector(value) "x"(value)
#define FROM_f80(value) "t"(value)

/* ---- Floating point. In assembly, since the flags that it raises are part of the result. ---- */

/* An add or a square root that is tiny is also exact, so only a NaN defers. */
#define PLAIN_s(p) "vucomis" p " %[result], %[result]; jp 9f;"
#define PLAIN_p(p)                                                                                 \
    "vcmpunordp" p " %[result], %[result], %%xmm15; vtestps %%xmm15, %%xmm15; jnz 9f;"
#define TINY_s(p)                                                                                  \
    "vandps magnitude_" p "(%%rip), %x[result], %%xmm15; vucomis" p " least_normal_" p             \
    "(%%rip), %%xmm15; je 9f;"
#define TINY_p(p)                                                                                  \
    "vandps magnitude_" p "(%%rip), %[result], %%xmm15; vcmpeq_uqp" p " least_normal_" p           \
    "(%%rip), %%xmm15, %%xmm15;"                                                                   \
    "vtestps %%xmm15, %%xmm15; jnz 9f;"
__asm__(".pushsection .rodata; .balign 16;"
        "magnitude_s: .fill 4, 4, 0x7fffffff; least_normal_s: .fill 4, 4, 0x00800000;"
        "magnitude_d: .quad ~0 >> 1, ~0 >> 1; least_normal_d: .quad 1 << 52, 1 << 52;"
        ".popsection");

#define PRECISION_32 "s"
#define PRECISION_64 "d"
#define CHECKED_FLOAT(code, check, shape, bits, at)                                                \
    code ";" check##_##shape(PRECISION_##bits) ASIDE(OUT(SITE_DEFERRED, 0, at))
#define FLOAT_s(bits, value) AS(f##bits, u##bits, value)
#define FLOAT_p(bits, value) (value)
#define BITS_s(bits, value) AS(u##bits, f##bits, value)
#define BITS_p(bits, value) (value)

/* The shape is s for a scalar and p for a vector. */
#define ARITHMETIC(name, operands, check, shape, bits, a, b, at)                                   \
    ({                                                                                             \
        __auto_type left = FLOAT_##shape(bits, a);                                                 \
        typeof(left) result;                                                                       \
        __asm__ volatile(                                                                          \
            CHECKED_FLOAT("v" #name #shape PRECISION_##bits operands, check, shape, bits, at)      \
            : [result] "=x"(result)                                                                \
            : "x"(left), "x"(FLOAT_##shape(bits, b)), ANY_STATE                                    \
            : "xmm15");                                                                            \
        BITS_##shape(bits, result);                                                                \
    })
#define BINARY(name, check, shape, bits, a, b, at)                                                 \
    ARITHMETIC(name, " %2, %1, %0", check, shape, bits, a, b, at)
#define SQRT_OPERANDS_s " %1, %1, %0"
#define SQRT_OPERANDS_p " %1, %0"
#define SQRT(shape, bits, a, at)                                                                   \
    ARITHMETIC(sqrt, SQRT_OPERANDS_##shape, PLAIN, shape, bits, a, a, at)

#define FMA(bits, a, b, c, at)                                                                     \
    ({                                                                                             \
        f##bits result = FLOAT_s(bits, c);                                                         \
        __asm__ volatile(                                                                          \
            CHECKED_FLOAT("vfmadd231s" PRECISION_##bits " %2, %1, %0", TINY, s, bits, at)          \
            : [result] "+x"(result)                                                                \
            : "x"(FLOAT_s(bits, a)), "x"(FLOAT_s(bits, b)), ANY_STATE                              \
            : "xmm15");                                                                            \
        BITS_s(bits, result);                                                                      \
    })

#define RESIZE(bits, from, check, a, at)                                                           \
    ({                                                                                             \
        f##bits result;                                                                            \
        __asm__ volatile(CHECKED_FLOAT("vcvts" PRECISION_##from "2s" PRECISION_##bits              \
                                       " %1, %1, %0",                                              \
                                       check, s, bits, at)                                         \
                         : [result] "=x"(result)                                                   \
                         : "x"(FLOAT_s(from, a)), ANY_STATE                                        \
                         : "xmm15");                                                               \
        BITS_s(bits, result);                                                                      \
    })

#define FROM_INT(bits, a)                                                                          \
    ({                                                                                             \
        f##bits result = 0;                                                                        \
        __asm__ volatile("vcvtsi2s" PRECISION_##bits "q %1, %0, %0"                                \
                         : "+x"(result)                                                            \
                         : "r"((s64)(a)));                                                         \
        BITS_s(bits, result);                                                                      \
    })

/* From here on a value of any size is handled as a number. */
#define NUMBER_32(value) AS(f32, u32, value)
#define NUMBER_64(value) AS(f64, u64, value)
#define NUMBER_80(value) (value)
#define VALUE_32(number) AS(u32, f32, number)
#define VALUE_64(number) AS(u64, f64, number)
#define VALUE_80(number) (number)

#define NOT_NAN(number, at)                                                                        \
    ({                                                                                             \
        __auto_type checked = number;                                                              \
        DEFER(checked != checked, at);                                                             \
        checked;                                                                                   \
    })
#define COMPARE(bits, a, relation, b, at)                                                          \
    ({                                                                                             \
        DEFER(__builtin_isunordered(NUMBER_##bits(a), NUMBER_##bits(b)), at);                      \
        NUMBER_##bits(a) relation NUMBER_##bits(b);                                                \
    })

static inline s64 truncate_f64(f64 number)
{
    s64 result;
    __asm__ volatile("vcvttsd2si %1, %0" : "=r"(result) : "x"(number));
    return result;
}
#define TRUNCATE_32 truncate_f64
#define TRUNCATE_64 truncate_f64
#define TO_INT(bits, type, above, below, a, at)                                                    \
    ({                                                                                             \
        DEFER(!(NUMBER_##bits(a) > (above) && NUMBER_##bits(a) < (below)), at);                    \
        (type) TRUNCATE_##bits(NUMBER_##bits(a));                                                  \
    })

enum { NEAREST, DOWN, UP, ZERO, AWAY, QUIETLY = 8 };

[[gnu::always_inline]] static inline f64 round_64(f64 number, const int mode)
{
    f64 whole;
    __asm__("vroundsd %2, %1, %1, %0"
            : "=x"(whole)
            : "x"(number), "i"((mode == AWAY ? ZERO : mode) | QUIETLY));
    if (mode == AWAY && __builtin_fabs(number - whole) >= 0.5)
        whole += __builtin_copysign(1, number);
    return whole;
}
#define round_32(number, mode) (f32) round_64(number, mode)

/* ---- Extended numbers. In assembly, so that each stays on its side of a change of mode. ---- */

static inline void set_x87_mode(u64 control)
{
    u16 mode = gp_aot_x87_mode(control);
    __asm__ volatile("fldcw %0" : : "m"(mode));
}

#define HOST_X87(result, code, a, b)                                                               \
    ({                                                                                             \
        f80 top = a;                                                                               \
        u16 ax;                                                                                    \
        __asm__ volatile(code : "+t"(top), "=a"(ax) : "u"(b) : "st(1)");                           \
        result;                                                                                    \
    })
#define X87_BINARY(name, a, b, at) NOT_NAN(HOST_X87(top, #name " %%st, %%st(1)", a, b), at)
#define X87_UNARY(name, a, at)                                                                     \
    ({                                                                                             \
        f80 top = a;                                                                               \
        __asm__ volatile(#name : "+t"(top));                                                       \
        NOT_NAN(top, at);                                                                          \
    })
#define X87_STORE(name, type, a)                                                                   \
    ({                                                                                             \
        type stored;                                                                               \
        __asm__ volatile(#name " %0" : "=m"(stored) : "t"(a) : "st");                              \
        stored;                                                                                    \
    })
#define round_to_32(a) X87_STORE(fstps, f32, a)
#define round_to_64(a) X87_STORE(fstpl, f64, a)
#define round_to_80(a) (a)

/* What does not fit in 64 bits, NaNs too, gives the lowest number. */
#define X87_TO_INT(type, above, below, a, at)                                                      \
    ({                                                                                             \
        s64 whole = X87_STORE(fistpq, s64, a);                                                     \
        DEFER(whole <= (s64)(above) || whole > (s64)((u64)(below) - 1), at);                       \
        (type) whole;                                                                              \
    })
