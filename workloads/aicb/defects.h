/* The known defects of AICB's generator: finds them, and mends them under --repair. */
#pragma once

#include "workloads/aicb/parts.h"

/* Each defect found adds a warning to the script, or a note once it is mended. */
void defects_review(Pool *pool, bool repair, Parts *parts, Script *script);
