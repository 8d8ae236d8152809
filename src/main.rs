fn main() -> std::process::ExitCode {
    burgee::cli::run()
}
