#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void print_help(FILE *stream)
{
    fputs("Usage: guestprof COMMAND [OPTION...] [ARGUMENT...]\n"
          "Profiles ia32, ARM, arm64 and MIPS programs on an x86-64 Linux host.\n\nCommands:\n",
          stream);
    for (size_t i = 0; commands[i]; i++)
        fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  guestprof record ./program input.txt   profile a run\n"
          "  guestprof report                       list its costliest functions\n"
          "  guestprof report -o profile.html       explore it in a browser\n"
          "\n'guestprof COMMAND --help' lists a command's options.\n"
          "'guestprof --version' names the Unicorn and Capstone in use.\n",
          stream);
}

static void print_version(FILE *stream, struct argp_state *)
{
    gp_versions versions = gp_version();
    fprintf(stream, "guestprof %s\nUnicorn %u.%u.%u%s\nCapstone %u.%u\n", versions.guestprof,
            versions.unicorn[0], versions.unicorn[1], versions.unicorn[2],
            versions.fast_path ? "" : " (2.1 and later are several times faster)",
            versions.capstone[0], versions.capstone[1]);
}

static int dispatch(int argc, char **argv)
{
    const struct command *command = find_command(argv[0]);
    if (!command)
        fail("'%s' is not a command; 'guestprof --help' lists them", argv[0]);
    char full_name[32];
    snprintf(full_name, sizeof full_name, "guestprof %s", argv[0]);
    argv[0] = full_name;
    argp_err_exit_status = command->failure;
    return command->main(argc, argv);
}

static bool is_request(const char *argument, const char *word, char letter)
{
    return strcmp(argument + strspn(argument, "-"), word) == 0 ||
           strcmp(argument, (char[]){'-', letter, '\0'}) == 0;
}

int main(int argc, char **argv)
{
    argp_err_exit_status = STATUS_BAD_INPUT;
    argp_program_version_hook = print_version;
    if (argc < 2) {
        print_help(stderr);
        return STATUS_BAD_INPUT;
    }
    int status = STATUS_OK;
    if (is_request(argv[1], "version", 'V'))
        print_version(stdout, nullptr);
    else if (strcmp(argv[1], "--complete") == 0)
        complete(argc - 2, argv + 2);
    else if (strcmp(argv[1], "--roff") == 0)
        write_manual();
    else if (!is_request(argv[1], "help", 'h'))
        status = dispatch(argc - 1, argv + 1);
    else if (argc > 2)
        status = dispatch(2, (char *[]){argv[2], "--help", nullptr});
    else
        print_help(stdout);
    if (fflush(stdout) != 0)
        fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
