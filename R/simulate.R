#' Simulate the spectrograms of a pair of words
#'
#' Tokens of *weight* have a smooth bump, early and low in frequency, that tokens of *wait* lack.
#' Longer tokens are louder. The caller's random numbers are left as they were.
#'
#' @param n Number of tokens.
#' @param bands,steps Size of a spectrogram.
#' @param effect Height of the bump in dB.
#' @param seed Seed of the simulation.
#' @return A list of `form`, an array (token, band, step); `tokens`, a data frame; and
#'   `difference`, the planted surface.
#' @examples
#' pair <- simulate_pair(n = 40)
#' dim(pair$form)
#' @export
simulate_pair <- function(n = 80, bands = 21, steps = 50, effect = 4, seed = 0) {
  withr::local_seed(seed)
  tokens <- data.frame(
    word = rep_len(c("wait", "weight"), n),
    speaker = sample(paste0("s", 1:8), n, replace = TRUE),
    duration = stats::rlnorm(n, log(0.3), 0.25),
    speaking_rate = stats::rnorm(n, 4.5, 0.7),
    pause_before = stats::runif(n) < 0.3,
    pause_after = stats::runif(n) < 0.3
  )
  band <- (seq_len(bands) - 0.5) / bands
  time <- (seq_len(steps) - 0.5) / steps
  shared <- outer(-30 - 15 * band, 8 * sin(pi * time), `+`)
  difference <- effect * outer(exp(-((band - 0.3) / 0.35)^2), exp(-((time - 0.3) / 0.3)^2))
  level <- 4 * log(tokens$duration / 0.3) + tokens$pause_after + stats::rnorm(n, sd = 0.5)
  form <- outer(rep(1, n), shared) + outer(tokens$word == "weight", difference) + level
  list(form = form + stats::rnorm(length(form), sd = 3), tokens = tokens, difference = difference)
}

#' Simulate the durations of a word-final segment
#'
#' Log duration falls by 0.15 for plurals, by 0.08 per syllable a second, by 0.2 before a vowel and
#' by 0.1 per unit of `l1norm`; speakers differ with an SD of 0.2, and the residual SD is 0.2.
#' `l2norm` follows `l1norm` and `support` follows `affix`, but like `density` they have no effect
#' of their own.
#'
#' @param n Number of tokens.
#' @param speakers Number of speakers.
#' @inheritParams simulate_pair
#' @return A data frame with a row per token.
#' @examples
#' head(simulate_durations())
#' @export
simulate_durations <- function(n = 300, speakers = 20, seed = 0) {
  withr::local_seed(seed)
  speaker <- rep_len(seq_len(speakers), n)
  affix <- sample(c("NM", "PL"), n, replace = TRUE)
  following <- sample(c("nasal", "plosive", "vowel"), n, replace = TRUE)
  rate <- stats::rnorm(n, 4, 0.8)
  l1norm <- stats::rnorm(n, 4)
  log_duration <- -1.3 - 0.15 * (affix == "PL") - 0.08 * rate - 0.2 * (following == "vowel") -
    0.1 * l1norm + stats::rnorm(speakers, sd = 0.2)[speaker] + stats::rnorm(n, sd = 0.2)
  data.frame(
    speaker = paste0("s", speaker), affix, following, rate, l1norm,
    l2norm = l1norm / 4 + stats::rnorm(n, sd = 0.15),
    support = (affix == "PL") + stats::rnorm(n, sd = 0.4), density = stats::runif(n),
    duration = exp(log_duration), log_duration
  )
}

#' Simulate formant tracks of speakers and words
#'
#' In the group `b`, F2 has a bump early in the vowel. Each speaker and each word has a curve of its
#' own, each speaker has a bump of their own, and errors are AR(1) with a correlation of 0.6.
#'
#' @param n Number of tokens.
#' @param speakers,words Numbers of speakers and of words. Every word occurs in both groups.
#' @param steps Number of measurements in a token.
#' @param effect Height of the bump in hertz.
#' @param token_sd Size of each token's own curve, in hertz.
#' @inheritParams simulate_pair
#' @return A data frame with a row per token and step: the factors `token`, `speaker` and `word`,
#'   the ordered factor `group` with treatment contrasts, `duration` in seconds, `time` from 0 to 1,
#'   `start`, which marks each token's first row, and `f2` in hertz.
#' @examples
#' head(simulate_tracks(n = 20))
#' @export
simulate_tracks <- function(n = 200, speakers = 10, words = 20, steps = 11, effect = 60,
                            token_sd = 0, seed = 0) {
  withr::local_seed(seed)
  time <- seq(0, 1, length.out = steps)
  # Sums of cosines that fall off as a random walk's do.
  curves <- function(count, size) {
    cos(pi * outer(time, 0:6)) %*% matrix(stats::rnorm(7 * count, sd = size / (1:7)), 7)
  }
  speaker <- sample(rep_len(seq_len(speakers), n))
  word <- sample(rep_len(seq_len(words), n))
  second <- sample(rep_len(0:1, n))
  duration <- round(stats::rlnorm(n, log(0.15), 0.25), 3)
  bump <- effect * exp(-((time - 0.3) / 0.25)^2) + curves(speakers, 20)[, speaker]
  errors <- matrix(stats::rnorm(steps * n, sd = 40), steps)
  for (step in seq_len(steps)[-1]) errors[step, ] <- 0.6 * errors[step - 1, ] + 0.8 * errors[step, ]
  f2 <- 1400 + 400 * stats::plogis(8 * (time - 0.5)) + curves(speakers, 80)[, speaker] +
    curves(words, 40)[, word] + bump * rep(second, each = steps) +
    outer(time, 60 * log(duration / 0.15)) + errors + curves(n, token_sd)
  label <- function(prefix, numbers) factor(sprintf("%s%0*d", prefix, nchar(max(numbers)), numbers))
  tokens <- data.frame(token = label("t", seq_len(n)), speaker = label("s", speaker),
                       word = label("w", word), group = ordered(c("a", "b")[second + 1]), duration)
  long <- list2DF(c(lapply(tokens, rep, each = steps),
                    list(time = rep(time, n), start = rep(time == 0, n), f2 = c(f2))))
  stats::contrasts(long$group) <- "contr.treatment"
  long
}

#' Simulated formant tracks
#'
#' The result of `simulate_tracks()` with its defaults: F2 at 11 points in each of 200 tokens, from
#' 10 speakers and 20 words. In the group `b` it is up to 60 Hz higher early in the vowel.
#'
#' @format A data frame of 2,200 rows, with the columns that [simulate_tracks()] describes.
#' @examples
#' head(glides)
"glides"
