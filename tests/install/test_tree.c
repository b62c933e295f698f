/* Installs into a scratch folder, moves that folder, and uses it as a stranger would. */
#include "tests/support/command.h"

#include <string.h>

/* tests/cases/tensor-parallel.txt on `ideal`: ten layers of 1,000 us and a ring of 612 us. */
#define EMBED_ARGUMENTS SOURCE_DIR "/tests/cases/tensor-parallel.txt ideal"
#define MANIFEST BUILD_DIR "/install_manifest.txt"
#define WARNINGS "-Wall -Wextra -Wpedantic -Werror"

/* Runs in an empty folder, with $P the prefix and $L its libraries. It must succeed. */
static const char *installed(const char *command)
{
    Finished finished = run_shell("P=%s; L=$P/" LIBRARY_FOLDER
                                  "; PATH=$P/bin:$PATH; export PKG_CONFIG_PATH=$L/pkgconfig; "
                                  "cd \"$(mktemp -d -p %s)\" && set -e && %s",
                                  scratch_path("moved"), scratch_path(""), command);
    require(finished.status == 0, "%s: exit %d\n%s%s", command, finished.status, finished.out,
            finished.err);
    return finished.out;
}

static void need(const char *program)
{
    if (run_shell("command -v %s", program).status != 0)
        skip_because(text_format(test_pool(), "%s is not installed", program));
}

/* Installing overwrites the build's manifest, by which a real installation gets removed. */
static int install(void **state)
{
    (void)state;
    Finished finished =
        run_shell("cd %s; unset DESTDIR; cp " MANIFEST " manifest; cmake --install " BUILD_DIR
                  " --prefix $PWD/first && mv first moved",
                  scratch_path(""));
    require(finished.status == 0, "%s", finished.err);
    return 0;
}

static int restore_manifest(void **state)
{
    (void)state;
    return run_shell("mv %s " MANIFEST " || rm -f " MANIFEST, scratch_path("manifest")).status;
}

TEST(the_program_and_its_examples_run_without_the_source)
{
    assert_string_equal(installed("collsim --version"), "collsim " COLLSIM_VERSION "\n");
    assert_contains(installed("collsim run $P/share/collsim/examples/workloads/3d-parallel.txt "
                              "--out run --report run.html; "
                              "collsim sweep $P/share/collsim/examples/sweeps/tree-or-ring.json "
                              "--out sweep; collsim analyze run"),
                    "ranks: tp=");
    assert_contains(
        installed("$P/share/collsim/examples/find-the-slow-gpu.sh; test -f slow-gpu/report.html"),
        "Rank 357");
    assert_string_equal(
        installed("grep -rlF '" SOURCE_DIR
                  "/' $P --include='*.pc' --include='*.cmake' --include='*.sh' || true"),
        "");
    assert_null(strstr(installed("readelf -d $P/bin/collsim $L/libcollsim.so"), "PATH"));
}

static void assert_embeds(const char *build_command)
{
    const char *out = installed(text_format(
        test_pool(),
        "E=$P/share/collsim/examples/embed; %s; LD_LIBRARY_PATH=$L ./embed " EMBED_ARGUMENTS
        "; test -s report.html",
        build_command));
    assert_contains(out, "iteration: 16.120 ms\nrank 0: computes 10.000 ms, exposed 6.120 ms\n");
    assert_contains(out, "4 GPUs: 32.224 ms"); /* 6 (2 us + 256 MiB / 50 GB/s) */
}

TEST(an_outside_program_builds_with_pkg_config)
{
    need("pkg-config");
    assert_string_equal(installed("pkg-config --modversion collsim"), COLLSIM_VERSION "\n");
    assert_embeds("cc -std=c99 " WARNINGS
                  " $E/main.c $(pkg-config --cflags --libs collsim) -o embed");
}

TEST(an_outside_program_builds_with_the_cmake_package)
{
    assert_embeds("cmake -S $E -B . -DCMAKE_PREFIX_PATH=$P; cmake --build .");
}

TEST(an_outside_program_builds_as_cxx)
{
    need("c++");
    assert_embeds("c++ -std=c++11 " WARNINGS
                  " -x c++ $E/main.c -I$P/include -L$L -lcollsim -o embed");
}

TEST(the_library_exports_what_its_headers_declare_and_the_manual_lists)
{
    const char *exported =
        installed("nm -D --defined-only $L/libcollsim.so | awk '{print $3}' | sort");
    assert_contains(exported, "cs_run\n");
    assert_string_equal(exported, installed("cc -E $P/include/collsim.h -I$P/include | grep -o "
                                            "'cs_[a-z_]*(' | tr -d '(' | sort -u"));
    assert_string_equal(
        installed("for name in $(nm -D --defined-only $L/libcollsim.so | awk '{print $3}'); do "
                  "grep -qw $name $P/share/doc/collsim/docs/library.md || echo $name; done"),
        "");
}

TEST(the_library_imports_nothing_that_prints_exits_or_reads_the_environment)
{
    const char *imported =
        installed("nm -D --undefined-only $L/libcollsim.so | sed 's/.* //; s/@.*//'");
    assert_contains(imported, "\nmalloc\n");
    static const char *const FORBIDDEN[] = {"stdout",    "stderr",  "printf",        "__printf_chk",
                                            "puts",      "putchar", "perror",        "exit",
                                            "_exit",     "abort",   "__assert_fail", "getenv",
                                            "setlocale", "signal",  "sigaction"};
    for (size_t i = 0; i < COUNT_OF(FORBIDDEN); i++)
        require(!strstr(imported, text_format(test_pool(), "\n%s\n", FORBIDDEN[i])),
                "the library uses %s", FORBIDDEN[i]);
}

#define EACH_COMMAND "for command in $(collsim --help | awk '/^  [a-z]/ {print $1}'); do "
#define ITS_FLAGS "$(collsim $command --help | awk '/^  -/ {print $1}')"

TEST(the_man_page_has_every_flag_of_every_command)
{
    need("groff");
    assert_string_equal(installed("groff -man -ww -z $P/share/man/man1/collsim.1 2>&1"), "");
    const char *found = installed(
        "groff -man -Tascii -P-cbou $P/share/man/man1/collsim.1 >page; " EACH_COMMAND
        "for flag in " ITS_FLAGS "; do "
        "sed -n \"/^   collsim $command\\b/,/^   collsim /p\" page | grep -qE -e \"^ {7}$flag( "
        "|$)\" && echo $command $flag || echo MISSING $command $flag; done; done");
    assert_contains(found, "\nrun --blame\n");
    require(!strstr(found, "MISSING"), "%s", strstr(found, "MISSING"));
}

static const char *bash_offers(const char *words)
{
    return installed(text_format(test_pool(),
                                 "touch work.txt; bash -c 'source $0; COMP_WORDS=(collsim \"$@\"); "
                                 "COMP_CWORD=$#; _collsim; echo ${COMPREPLY[*]}' "
                                 "$P/share/bash-completion/completions/collsim %s",
                                 words));
}

TEST(bash_completes_commands_flags_values_and_files)
{
    assert_string_equal(bash_offers("sw"), "sweep\n");
    assert_string_equal(bash_offers("run --bla"), "--blame\n");
    assert_string_equal(bash_offers("run --json wo"), "work.txt\n");
    assert_string_equal(bash_offers("run --gpus wo"), "\n");
    assert_string_equal(bash_offers("run --algo dou"), "double-tree\n");
    assert_string_equal(bash_offers("run --fidelity = ste"), "step\n");
    assert_string_equal(bash_offers("run --cluster dgx-h"), "dgx-h100 dgx-h200\n");
    assert_string_equal(bash_offers("run --set nic.band"), "nic.bandwidth=\n");
    assert_string_equal(bash_offers("bench allr"), "allreduce\n");
}

TEST(the_debian_package_holds_the_same_files_and_names_its_dependencies)
{
    need("dpkg-shlibdeps");
    need("file");
    const char *control = installed(
        "cpack --config " BUILD_DIR "/CPackConfig.cmake -B . >log; dpkg-deb -x collsim_*.deb root; "
        "(cd $P && find . | sort) >tree; (cd root/usr && find . | sort) | diff tree -; "
        "root/usr/bin/collsim bench allreduce --gpus 8 >log; dpkg-deb -f collsim_*.deb");
    assert_contains(control, "Version: " COLLSIM_VERSION);
    assert_contains(control, "libgsl");
    assert_contains(control, "libev");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_and_its_examples_run_without_the_source),
        cmocka_unit_test(an_outside_program_builds_with_pkg_config),
        cmocka_unit_test(an_outside_program_builds_with_the_cmake_package),
        cmocka_unit_test(an_outside_program_builds_as_cxx),
        cmocka_unit_test(the_library_exports_what_its_headers_declare_and_the_manual_lists),
        cmocka_unit_test(the_library_imports_nothing_that_prints_exits_or_reads_the_environment),
        cmocka_unit_test(the_man_page_has_every_flag_of_every_command),
        cmocka_unit_test(bash_completes_commands_flags_values_and_files),
        cmocka_unit_test(the_debian_package_holds_the_same_files_and_names_its_dependencies),
    };
    return test_status(cmocka_run_group_tests(tests, install, restore_manifest));
}
