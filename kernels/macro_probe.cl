/* Copies out what the device's preprocessor makes of some macros.
 * The launcher puts string literals, built with CLSIZE_TEXT, in the place marked below. */

#define CLSIZE_QUOTE(tokens) #tokens
#define CLSIZE_TEXT(tokens) CLSIZE_QUOTE(tokens)

__constant char clsize_report[] = ""
CLSIZE_QUESTIONS
;

__kernel void clsize_copy_report(__global char *clsize_out, uint clsize_capacity)
{
    for (uint clsize_i = 0; clsize_i < min(clsize_capacity, (uint)sizeof(clsize_report)); ++clsize_i)
        clsize_out[clsize_i] = clsize_report[clsize_i];
}
