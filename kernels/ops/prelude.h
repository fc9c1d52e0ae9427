// What every kernel of clsize.ops starts with.
#include "ops/lanes.h"
#include "ops/arithmetic.h"
#include "ops/layout.h"
