# Models A, B and C of Schmitz et al. for the duration of word-final /s/. It needs no Python.
#
#   ./run Rscript analyses/s_duration.R [TABLE.csv [OUTPUT]]
#
# The table needs sDurLog; of the paper's other columns, named below, it uses those that are there.
# Without a table, it uses simulated durations. Results go to OUTPUT, by default out/s-duration.

library(semaphone)

arguments <- commandArgs(trailingOnly = TRUE)
output <- if (length(arguments) >= 2) arguments[2] else "out/s-duration"
durations <- if (length(arguments) >= 1) {
  utils::read.csv(arguments[1], na.strings = c("NA", ""))
} else {
  with(simulate_durations(650, speakers = 40), data.frame(
    sDurLog = log_duration, Affix = affix, speakingRate = rate, folType = following, speaker,
    l1norm, l2norm, support, density
  ))
}

# The paper compares non-morphemic with plural /s/, and leaves clitics aside.
if ("typeOfS" %in% names(durations)) {
  message(sum(!durations$typeOfS %in% c("nm", "pl")), " tokens of other types of /s/ are left out.")
  durations <- subset(durations, typeOfS %in% c("nm", "pl"))
}

present <- function(...) {
  names(durations)[stats::na.omit(match(tolower(c(...)), tolower(names(durations))))]
}

fits <- duration_models(
  durations, "sDurLog",
  affix = present("Affix", "typeOfS"),
  traditional = present("biphoneProbSumBin", "biphoneProb"),
  measures = present("l1norm", "l2norm", "density", "ALC", "EDNN", "NNC", "support", "path_counts",
                     "path_sum", "path_entropies", "ALDC"),
  covariates = present("baseDurLog", "speakingRate", "slideNumber", "pauseBin", "preC", "folType",
                       "real"),
  random = present("speaker", "gender", "location", "monoMultilingual", "age", "list", "Word"),
  logged = present("sDurLog", "baseDurLog")
)
print(fits)

dir.create(output, recursive = TRUE, showWarnings = FALSE)
saveRDS(fits, file.path(output, "models.rds"))
grDevices::pdf(file.path(output, "figures.pdf"), width = 8, height = 5)
for (letter in unique(fits$effects$model)) {
  print(ggplot2::autoplot(fits, letter))
  print(plot_residuals(fits$models[[letter]]) + ggplot2::ggtitle(paste("Model", letter)))
}
invisible(grDevices::dev.off())
message("The models and figures are in ", output)
