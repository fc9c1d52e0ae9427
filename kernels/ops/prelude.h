// What every kernel of clsize.ops starts with.
#include "ops/lanes.h"
#include "ops/arithmetic.h"
#ifdef EXPRESSION_custom
#include "ops/custom.h"
#endif
#include "ops/layout.h"
