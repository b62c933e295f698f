#include "studies/blame/blame.h"
#include "api/guard.h"
#include "collsim/run_outputs.h"

static bool add_blame(Pool *pool, const void *argument, Error *error)
{
    (void)pool;
    return blame_result(*(cs_result *const *)argument, error);
}

bool cs_result_blame(cs_result *result, cs_error *error)
{
    return GIVEN(result) && guard_in_pool(result->pool, add_blame, &result, error);
}
