# Models A, B and C of Schmitz et al. for the duration of word-final /s/.
#
#   ./run Rscript analyses/s_duration.R [TABLE [OUTPUT]]
#
# The table needs sDurLog; of the paper's other columns, named below, it uses those that are there.
# Without a table, it uses simulated durations. Results go to OUTPUT, by default out/s-duration.
# Only read_data() needs Python.

library(semaphone)

arguments <- commandArgs(trailingOnly = TRUE)
output <- if (length(arguments) >= 2) arguments[2] else "out/s-duration"
roles <- list(
  affix = c("Affix", "typeOfS"),
  traditional = c("biphoneProbSumBin", "biphoneProb"),
  measures = c("l1norm", "l2norm", "density", "ALC", "EDNN", "NNC", "support", "path_counts",
               "path_sum", "path_entropies", "ALDC"),
  covariates = c("baseDurLog", "speakingRate", "slideNumber", "pauseBin", "preC", "folType",
                 "real"),
  random = c("speaker", "gender", "location", "monoMultilingual", "age", "list", "Word"),
  logged = c("sDurLog", "baseDurLog")
)
durations <- if (length(arguments) >= 1) {
  read_data(arguments[1], required = "sDurLog", optional = unname(unlist(roles)))
} else {
  with(simulate_durations(650, speakers = 40), data.frame(
    sDurLog = log_duration, Affix = affix, speakingRate = rate, folType = following, speaker,
    l1norm, l2norm, support, density
  ))
}
message("The table lacks: ", toString(setdiff(unlist(roles), names(durations))), ".")
roles <- lapply(roles, intersect, names(durations))
roles$affix <- utils::head(roles$affix, 1)

numeric <- c(roles$measures, roles$logged, "speakingRate", "slideNumber")
for (name in intersect(numeric, names(Filter(is.character, durations)))) {
  values <- stats::na.omit(durations[[name]])
  stop("Column '", name, "' must hold plain numbers with one decimal mark, but has '",
       c(values[is.na(suppressWarnings(as.numeric(values)))], values)[1], "'.", call. = FALSE)
}

# The paper compares non-morphemic with plural /s/, and leaves clitics aside.
if ("typeOfS" %in% names(durations)) {
  durations$typeOfS <- tolower(durations$typeOfS)
  message(sum(!durations$typeOfS %in% c("nm", "pl")), " tokens of other types of /s/ are left out.")
  durations <- subset(durations, typeOfS %in% c("nm", "pl"))
}

fits <- do.call(duration_models, c(list(durations, "sDurLog"), roles))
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
