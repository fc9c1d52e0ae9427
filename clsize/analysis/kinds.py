"""Names for the numbers in libclang's interface (clang-c/Index.h), which keep across versions."""

NODES = {
    **{1: "UNEXPOSED_DECL", 2: "STRUCT_DECL", 3: "UNION_DECL", 5: "ENUM_DECL", 6: "FIELD_DECL"},
    **{7: "ENUM_CONSTANT_DECL", 8: "FUNCTION_DECL", 9: "VAR_DECL", 10: "PARM_DECL"},
    **{20: "TYPEDEF_DECL", 43: "TYPE_REF", 47: "MEMBER_REF", 48: "LABEL_REF"},
    **{100: "UNEXPOSED_EXPR", 101: "DECL_REF_EXPR", 102: "MEMBER_REF_EXPR", 103: "CALL_EXPR"},
    **{106: "INTEGER_LITERAL", 107: "FLOATING_LITERAL", 109: "STRING_LITERAL"},
    **{110: "CHARACTER_LITERAL", 111: "PAREN_EXPR", 112: "UNARY_OPERATOR"},
    **{113: "ARRAY_SUBSCRIPT_EXPR", 114: "BINARY_OPERATOR", 115: "COMPOUND_ASSIGNMENT_OPERATOR"},
    **{116: "CONDITIONAL_OPERATOR", 117: "CSTYLE_CAST_EXPR", 118: "COMPOUND_LITERAL_EXPR"},
    **{119: "INIT_LIST_EXPR", 121: "STMT_EXPR", 122: "GENERIC_SELECTION_EXPR"},
    **{130: "BOOL_LITERAL", 136: "SIZEOF_EXPR", 200: "UNEXPOSED_STMT", 201: "LABEL_STMT"},
    **{202: "COMPOUND_STMT", 203: "CASE_STMT", 204: "DEFAULT_STMT", 205: "IF_STMT"},
    **{206: "SWITCH_STMT", 207: "WHILE_STMT", 208: "DO_STMT", 209: "FOR_STMT", 210: "GOTO_STMT"},
    **{212: "CONTINUE_STMT", 213: "BREAK_STMT", 214: "RETURN_STMT", 215: "ASM_STMT"},
    **{230: "NULL_STMT", 231: "DECL_STMT", 602: "STATIC_ASSERT"},
    **dict.fromkeys(range(400, 500), "ATTRIBUTE"),
    407: "ASM_LABEL",
}

TYPES = {
    **{2: "void", 3: "bool", 100: "complex", 101: "pointer", 105: "record"},
    **dict.fromkeys((4, 5, 8, 9, 10, 11), "unsigned"),
    **dict.fromkeys((13, 14, 16, 17, 18, 19, 106), "signed"),
    **dict.fromkeys((21, 22, 31, 32), "float"),
    **dict.fromkeys((110, 111), "function"),
    **dict.fromkeys((112, 114), "array"),
    **dict.fromkeys((113, 176), "vector"),
    **dict.fromkeys(range(121, 133), "read_only_image"),
    **dict.fromkeys(range(133, 145), "write_only_image"),
    **dict.fromkeys(range(145, 157), "read_write_image"),
    **{157: "sampler", 158: "event", 177: "atomic"},
    **{26: "unresolved", 102: "block", 115: "variable_array", 120: "pipe", 159: "queue"},
    160: "reserve_id",
}

ADDRESS_SPACES = {1: "global", 2: "local", 3: "constant", 4: "private", 5: "generic"}

BINARY_OPERATORS = (
    *("?", ".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "=="),
    *("!=", "&", "^", "|", "&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&="),
    *("^=", "|=", ","),
)
UNARY_OPERATORS = ("?", "x++", "x--", "++x", "--x", "&", "*", "+", "-", "~", "!", *"????")

HARMLESS_ATTRIBUTES = frozenset(
    {
        *("kernel", "reqd_work_group_size", "work_group_size_hint", "vec_type_hint", "nosvm"),
        *("read_only", "write_only", "read_write", "aligned", "Alignas", "packed", "may_alias"),
        *("always_inline", "noinline", "gnu_inline", "flatten", "overloadable", "const", "pure"),
        *("unused", "maybe_unused", "used", "deprecated", "warn_unused_result", "nonnull"),
        *("nothrow", "hot", "cold", "convergent", "noduplicate", "optnone", "align_value"),
    }
)
"""Those that neither call code nor change what a name stands for, without outer underscores."""

HARMLESS_ERRORS = frozenset(
    f"unknown attribute '{name}' ignored" for name in ("endian", "max_constant_size")
)

LIBRARY_PREFIXES = ("__", "_Z", "_cl_", "_pocl")
"""How the symbols of drivers' libraries begin. A program's own may take the place of one."""
