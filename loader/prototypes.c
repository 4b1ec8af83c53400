#include "loader/prototypes.h"

#include <dwarf.h>
#include <string.h>

/* The type that a DIE refers to, without typedefs and qualifiers; false for void. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word encoding_of(Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Word encoding = 0;
    dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
    return encoding;
}

static bool classify(Dwarf_Die *type, gp_type *scalar, gp_result_kind *kind)
{
    int tag = dwarf_tag(type), size = dwarf_bytesize(type);
    Dwarf_Word encoding = encoding_of(type);
    Dwarf_Die target;
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type) {
        bool is_text = type_of(type, &target) && dwarf_diename(&target) &&
                       strcmp(dwarf_diename(&target), "char") == 0;
        *scalar = GP_TYPE_WORD;
        *kind = is_text ? GP_RESULT_TEXT : GP_RESULT_UNSIGNED;
        return true;
    }
    bool is_wide = size == sizeof(uint64_t);
    if (encoding == DW_ATE_float)
        *scalar = is_wide ? GP_TYPE_DOUBLE : GP_TYPE_FLOAT;
    else
        *scalar = is_wide ? GP_TYPE_INT64 : GP_TYPE_INT32;
    bool is_unsigned = encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char;
    *kind = is_unsigned ? GP_RESULT_UNSIGNED : GP_RESULT_SIGNED;
    return (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) &&
           encoding != DW_ATE_complex_float && size <= (int)sizeof(uint64_t);
}

static bool read_types(Dwarf_Die *function, gp_callee *callee)
{
    gp_prototype *prototype = &callee->prototype;
    Dwarf_Die child, type, origin;
    Dwarf_Attribute attribute;
    callee->result = GP_RESULT_NONE;
    if (type_of(function, &type)) {
        if (!classify(&type, &prototype->result, &callee->result))
            return false;
        callee->result_size = dwarf_bytesize(&type) > 0 ? dwarf_bytesize(&type) : 0;
    }
    /* A copy of a function that is also inlined may list its parameters in another order. */
    if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin))
        function = &origin;
    for (int over = dwarf_child(function, &child); !over; over = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
            return false;
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            (prototype->count == GP_MOST_ARGUMENTS || !type_of(&child, &type) ||
             !classify(&type, &prototype->parameters[prototype->count++], &(gp_result_kind){})))
            return false;
    }
    return true;
}

void gp_read_prototype(Dwarf_Die *function, gp_callee *callee)
{
    gp_callee found = {.function = callee->function, .is_described = true};
    Dwarf_Die unit;
    if (dwarf_srclang(dwarf_diecu(function, &unit, nullptr, nullptr)) != DW_LANG_Mips_Assembler &&
        read_types(function, &found))
        *callee = found;
}
