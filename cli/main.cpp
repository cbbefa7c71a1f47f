#include <sraudit/cli/command_line.hpp>

int main(int argc, char** argv) { return sraudit::cli::run({argv + 1, argv + argc}); }
