#include "tests/support/browser.h"

#include "tests/support/command.h"

#include <string.h>
#include <unistd.h>

const char *browse(const char *page_path, const char *script_path)
{
    if (run_shell("command -v chromium").status != 0)
        skip_because("chromium is not installed");
    const char *script = read_text(text_format(test_pool(), SOURCE_DIR "/%s", script_path));
    const char *page =
        scratch_file("browsed.html", text_format(test_pool(), "%s<script>%s</script>",
                                                 read_text(page_path), script));
    /* The sandbox cannot start as root. No host name is ever resolved. */
    Finished browser =
        run_shell("HOME=%s timeout 120 chromium --headless %s --disable-gpu "
                  "--disable-dev-shm-usage "
                  "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
                  "--enable-logging=stderr --window-size=1366,768 --dump-dom file://%s",
                  scratch_path(""), geteuid() == 0 ? "--no-sandbox" : "", page);
    require(browser.status == 0, "chromium failed: %.2000s", browser.err);
    const char *thrown = strstr(browser.err, "Uncaught");
    require(!thrown, "%.500s", thrown);
    return browser.out;
}
