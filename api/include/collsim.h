/*
 * collsim: a discrete-event simulator of GPU collective communication.
 *
 * A function that can fail takes a cs_error last, and returns false or NULL after filling it.
 * Nothing here prints, exits or reads the environment. Strings that a handle returns last as long
 * as the handle does, and every _free function accepts NULL.
 */
#pragma once

#include "collsim/analysis.h"
#include "collsim/bench.h"
#include "collsim/calibrate.h"
#include "collsim/cluster.h"
#include "collsim/document.h"
#include "collsim/error.h"
#include "collsim/generate.h"
#include "collsim/options.h"
#include "collsim/page.h"
#include "collsim/run.h"
#include "collsim/run_outputs.h"
#include "collsim/search.h"
#include "collsim/topo.h"
#include "collsim/workload.h"
