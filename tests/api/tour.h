/* A tour of the public functions, for tests of what must hold for them all. */
#pragma once

#include "collsim.h"

typedef struct {
    const cs_workload *workload; /* these three may be shared between threads */
    const cs_cluster *cluster;
    const cs_options *options;
    const char *log_path;
    const char *folder; /* the traveller's own */
    cs_error *error;
    uint64_t digest; /* of every text and file that the library has given it */
} Traveller;

typedef struct {
    const char *name;
    bool (*visit)(Traveller *traveller); /* calls nothing but the library and libc */
} Stop;

/* Ends with a NULL name. */
extern const Stop TOUR[];

/* With a new folder of that name. It lasts until test_status. */
Traveller tour_traveller(const char *name);

/* Visits every stop. */
bool tour_travel(Traveller *traveller);
