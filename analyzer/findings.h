/* An analysis in plain sentences. */
#pragma once

#include "analyzer/analysis.h"

/* Fills the findings, and warns of ranks that are missing or never computed. */
void state_findings(Pool *pool, Analysis *analysis);

/* "computes for 1.3 s, 30.0% longer than ..." */
void append_evidence(Text *text, const Inquiry *inquiry, const Culprit *culprit);
