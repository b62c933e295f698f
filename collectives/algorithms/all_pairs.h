/* What RCCL runs in place of a ring of small messages. --algo cannot name it. */
#pragma once

#include "collectives/algorithm.h"

extern const Algorithm ALL_PAIRS;
