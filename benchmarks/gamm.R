# The R half of gamm.py. It takes a job, and the numbers of tokens, speakers and words.

given <- commandArgs(trailingOnly = TRUE)
size <- as.numeric(given[2:4])
invisible(loadNamespace("mgcv"))
usual <- f2 ~ group + s(time) + s(time, by = group) + s(time, speaker, bs = "fs", m = 1) +
  s(time, speaker, by = group, bs = "fs", m = 1) + s(time, word, bs = "fs", m = 1)
every_token <- update(usual, . ~ . + s(time, token, bs = "fs", m = 1))
tracks <- function(...) semaphone::simulate_tracks(size[1], size[2], size[3], ...)

with_gaps <- function(long) {
  long <- long[withr::with_seed(1, stats::runif(nrow(long))) > 0.05, ]
  transform(long, start = !duplicated(long$token))
}

processor_seconds <- function(code) sum(system.time(code)[c("user.self", "sys.self")])

# The whole call's time, and the difference curve with the time that it adds.
measure <- function(fitter, long, formula = usual, rho = 0.6, repeats = 1, ...) {
  force(long)
  fit <- NULL
  seconds <- min(vapply(seq_len(repeats), function(run, ...) {
    processor_seconds(fit <<- fitter(formula, data = long, rho = rho, AR.start = start, ...))
  }, 0, ...))
  curve <- function() {
    cells <- long[match(sort(unique(long$time)), long$time), ]
    at <- function(level) {
      stats::predict(fit, replace(cells, "group", factor(level, c("a", "b"))), type = "lpmatrix")
    }
    contrast <- at("b") - at("a")
    contrast[, -seq_len(fit$smooth[[2]]$last.para)] <- 0
    list(estimate = c(contrast %*% stats::coef(fit)),
         se = unname(sqrt(rowSums((contrast %*% stats::vcov(fit)) * contrast))))
  }
  curve_seconds <- processor_seconds(found <- curve())
  c(found, list(seconds = seconds, curve_seconds = curve_seconds))
}

fast <- semaphone::fast_bam
result <- switch(given[1],
  bam = measure(mgcv::bam, tracks(), discrete = TRUE),
  bam_gaps = measure(mgcv::bam, with_gaps(tracks()), discrete = TRUE),
  fast = measure(fast, tracks(), repeats = 3),
  once = measure(fast, tracks()),
  fast_gaps = measure(fast, with_gaps(tracks()), repeats = 2),
  rho = measure(fast, tracks(), rho = "estimate"),
  tokens = measure(fast, tracks(token_sd = 30), every_token),
  tokens_gaps = measure(fast, with_gaps(tracks(token_sd = 30)), every_token),
  table = as.list(tracks())
)
cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
