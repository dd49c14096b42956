#include "cli/backend.h"

#include <inttypes.h>

const cli_option cli_backend_option = {
    .name = "--backend",
    .value = "WHERE",
    .choices = CLI_WORDS("cpu", "cuda"), /* as rg_backend orders them */
    .help = "Where nodes are computed: cpu (the default), or cuda\n"
            "for an NVIDIA GPU",
};

rg_backend cli_backend(const cli_args *args)
{
    return (rg_backend)cli_choice(args, &cli_backend_option);
}

void cli_print_placement(const rg_placement *placement)
{
    if (!placement)
        return;
    fputs("Device:    ", stdout);
    cli_write_cell(stdout, placement->device, 0);
    printf("\nNodes run: %" PRIu64 " on the device, %" PRIu64 " on the CPU", placement->on_device,
           placement->on_cpu);
    for (const char *const *name = placement->cpu_operators; *name; name++) {
        fputs(name == placement->cpu_operators ? " (" : ", ", stdout);
        cli_write_cell(stdout, *name, 0);
        fputs(name[1] ? "" : ")", stdout);
    }
    printf(", %" PRIu64 " of shape arithmetic\n", placement->shape_arithmetic);
    printf("Products:  %" PRIu64 " by cuBLASLt, %" PRIu64 " by regraft's own kernel\n",
           placement->library_products, placement->kernel_products);
}
