# The R half of study.py: both GAMs of one pair by discrete bam, on the long table.

pair <- semaphone:::read_message(commandArgs(trailingOnly = TRUE))
long <- semaphone::long_table(pair$form, pair$tokens[c("word", semaphone:::paper_covariates)])
controls <- ~ . + s(duration) + s(speaking_rate) + pause_before + pause_after
formulas <- c(value ~ te(time, band) + te(time, band, by = second), value ~ second + te(time, band))
fit_both <- function() {
  lapply(formulas, function(one) mgcv::bam(update(one, controls), data = long, discrete = TRUE))
}
models <- fit_both()
cat(jsonlite::toJSON(auto_unbox = TRUE, digits = NA, list(
  seconds = system.time(fit_both())[["elapsed"]], delta_aic = AIC(models[[2]]) - AIC(models[[1]])
)))
