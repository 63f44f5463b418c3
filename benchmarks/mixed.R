# The R half of mixed.py.

full <- readRDS(commandArgs(trailingOnly = TRUE))
fastest <- function(job) min(replicate(2, system.time(job())[["elapsed"]]))
peer <- function() suppressMessages(suppressWarnings(lmerTest::step(full, alpha.random = 0.05)))

stepped <- NULL
seconds <- fastest(function() stepped <<- peer())

cat(jsonlite::toJSON(auto_unbox = TRUE, list(
  formula = deparse1(formula(lmerTest::get_model(stepped))),
  seconds = seconds,
  console = fastest(function() semaphone::select_model(full))
)))
