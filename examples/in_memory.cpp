// in_memory IN.onnx: optimizes a model in memory, verifies the result and prints the JSON report.
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>

#include <regraft.h>

template <class T> using owned = std::unique_ptr<T, void (*)(T *)>;

static void check(rg_error *raw)
{
    if (owned<rg_error> error{raw, rg_error_free})
        throw std::runtime_error(rg_error_message(raw));
}

// Calls a function that hands out a T through its last parameter.
template <class T, class Function, class... Arguments>
static owned<T> take(void (*release)(T *), Function function, Arguments... arguments)
{
    T *result = nullptr;
    check(function(arguments..., &result));
    return {result, release};
}

static owned<rg_model> load(const char *bytes, size_t size)
{
    return take(rg_model_free, rg_model_load_memory, bytes, size, nullptr);
}

static int optimize(const std::string &input)
{
    auto rules = take(rg_rules_free, rg_rules_new, nullptr);
    auto model = load(input.data(), input.size());
    auto report = take(rg_report_free, rg_optimize, model.get(), rules.get(), nullptr);

    rg_save_options saving{};
    saving.size = sizeof saving;
    saving.report = report.get();
    auto output = take(rg_buffer_free, rg_model_save_memory, model.get(), &saving);

    auto before = load(input.data(), input.size()), after = load(output->data, output->size);
    auto verification = take(rg_verification_free, rg_verify, before.get(), after.get(), nullptr);
    std::cout << take(rg_buffer_free, rg_report_render, report.get(), RG_REPORT_JSON)->data;
    return verification->difference ? 1 : 0;
}

int main(int argc, char **argv)
{
    try {
        std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);
        return optimize({std::istreambuf_iterator<char>(file), {}});
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 2;
    }
}
