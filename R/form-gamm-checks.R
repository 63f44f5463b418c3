# Checks of a GAMM's residuals and basis size.

check_row <- function(check, value, ok, advice) {
  data.frame(check, value, ok, advice = if (ok) "" else advice)
}

residual_quantiles <- function(channel, residuals) {
  shares <- stats::ppoints(199)
  data.frame(channel, normal_quantile = stats::qnorm(shares),
             residual = stats::quantile(residuals / stats::sd(residuals), shares, names = FALSE))
}

residual_checks <- function(residuals) {
  z <- c(scale(c(residuals)))
  skewness <- mean(z^3)
  kurtosis <- mean(z^4) - 3
  rbind(
    check_row("skewness of residuals", skewness, abs(skewness) < 1,
              "The residuals are skewed. Consider a logarithmic scale."),
    check_row("excess kurtosis of residuals", kurtosis, kurtosis < 3,
              "The residuals have heavy tails. Look for errors of measurement.")
  )
}

# Fitting a curve to each token makes its residuals alternate, so only a positive value is a sign.
autocorrelation_check <- function(lags) {
  left <- lags$after[1]
  check_row("autocorrelation left at lag 1", left, !isTRUE(left > 0.2), paste(
    "Neighbouring residuals are still correlated, as in tracks that were smoothed or interpolated.",
    "Fewer time steps would lose little."
  ))
}

basis_check <- function(used, can_grow) {
  check_row("share of the basis used", used, used < 0.9 || !can_grow,
            "A smooth uses nearly all of its basis, and may miss detail. Try a larger k.")
}
