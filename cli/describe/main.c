/* regraft_describe [SCRIPT]: writes the manual page, or fills in a completion script. */
#include "cli/describe/describe.h"

int main(int argc, char **argv)
{
    if (argc < 2) {
        describe_manual();
    } else if (freopen(argv[1], "r", stdin)) {
        describe_completion(stdin);
    } else {
        perror(argv[1]);
        return CLI_UNUSABLE;
    }
    return fflush(stdout) == 0 && !ferror(stdout) ? CLI_DONE : CLI_UNUSABLE;
}
