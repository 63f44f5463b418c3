skip_without_python <- function() {
  testthat::skip_if(!nzchar(Sys.getenv("SEMAPHONE_PYTHON")), "no Python is set up")
}

# R CMD check runs the tests from a copy, so pytest says where the shared data lie.
shared_table <- function(name, folder = "ldl") {
  file <- file.path(Sys.getenv("SEMAPHONE_SHARED", "../../../shared"), "data", folder, name)
  testthat::skip_if_not(file.exists(file), "../shared is absent")
  utils::read.csv(file)
}

expect_near <- function(actual, expected, within) {
  testthat::expect_equal(length(actual), length(expected))
  testthat::expect_lt(max(abs(actual - expected)), within)
}

expect_refused <- function(code, message) {
  testthat::expect_error(code, message, class = "semaphone_input_error")
}

quietly <- function(code) {
  suppressMessages(suppressWarnings(code))
}

format_1 <- function(...) {
  testthat::test_path("..", "data", "format-1", ...)
}
