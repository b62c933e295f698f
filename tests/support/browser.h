/* Our pages in headless Chromium. */
#pragma once

#include "tests/support/check.h"

/*
 * Opens the page with a script of the project added at its end, and returns the document as it then
 * stands. Fails on any uncaught JavaScript error. Skips the test if Chromium is not installed.
 */
const char *browse(const char *page_path, const char *script_path);
