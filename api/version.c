#include "collsim.h"

const char *cs_version(void)
{
    return COLLSIM_VERSION;
}
