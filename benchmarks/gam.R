# The R half of gam.py. Building the long table is not counted against bam.

pair <- semaphone:::read_message(commandArgs(trailingOnly = TRUE))
long <- semaphone::long_table(pair$form, pair$tokens[c("word", semaphone:::paper_covariates)])
controls <- ~ . + s(duration) + s(speaking_rate) + pause_before + pause_after
full <- update(value ~ te(time, band) + te(time, band, by = second), controls)
null <- update(value ~ second + te(time, band), controls)

fastest <- function(repeats, job) min(replicate(repeats, system.time(job())[["elapsed"]]))

time_bam <- function(discrete) {
  models <- NULL
  seconds <- fastest(2, function() {
    models <<- lapply(c(full, null), mgcv::bam, data = long, discrete = discrete)
  })
  cells <- long[long$token == 1, ]
  at <- function(level) predict(models[[1]], transform(cells, second = level))
  list(seconds = seconds, delta_aic = AIC(models[[2]]) - AIC(models[[1]]),
       difference = matrix(at(1) - at(0), dim(pair$form)[2], byrow = TRUE))
}

cat(jsonlite::toJSON(auto_unbox = TRUE, digits = NA, list(
  console = fastest(6, function() semaphone::difference_gam(pair$form, pair$tokens)),
  bam = time_bam(FALSE), "bam(discrete = TRUE)" = time_bam(TRUE)
)))
