/* What each cause costs: the run is simulated again without it. */
#pragma once

#include "run/result.h"

/* Writes the result's JSON anew, with the member "blame". Of several jobs, each is blamed by
 * itself, while the others run as they did. */
bool blame_result(cs_result *result, Error *error);

/* The same for a result of run_prepare, which is finished meanwhile. */
bool blame_while_finishing(cs_result *result, Error *error);
