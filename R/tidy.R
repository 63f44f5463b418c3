#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' Fits as data frames
#'
#' `tidy()` gives a row for each term, and `glance()` one row for the whole. They are the generics
#' that broom uses, and columns that broom has too carry its names.
#'
#' @param x A fit.
#' @param row.names,optional,... Ignored.
#' @return A data frame. For a GAM, `tidy()` has the parametric coefficients, with `estimate` and
#'   `std.error`, and then the smooths, with `edf` and `ref.df`; all have `statistic` and `p.value`.
#'   Those of a [difference_gam()] treat a token's cells as independent, so it has no `p.value`.
#'   `as.data.frame()` of a [fast_bam()] is its `tidy()`.
#' @seealso [test_methods]
#' @examples
#' pair <- simulate_pair(n = 40)
#' fit <- difference_gam(pair$form, pair$tokens)
#' tidy(fit)
#' glance(fit)
#' @name tidy_methods
NULL

#' @rdname tidy_methods
#' @export
tidy.fast_bam <- function(x, ...) {
  gam_terms(summary(x))
}

gam_terms <- function(summary) {
  p <- summary$p.table
  s <- summary$s.table
  stack_rows(list(
    if (NROW(p)) {
      data.frame(term = rownames(p), estimate = p[, 1], std.error = p[, 2], edf = NA_real_,
                 ref.df = NA_real_, statistic = p[, 3], p.value = p[, 4])
    },
    data.frame(term = rownames(s), estimate = NA_real_, std.error = NA_real_, edf = s[, 1],
               ref.df = s[, 2], statistic = s[, 3], p.value = s[, 4])
  ))
}

#' @rdname tidy_methods
#' @export
as.data.frame.fast_bam <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint: object_name_linter, line_length_linter.
  tidy(x)
}

#' @rdname tidy_methods
#' @export
glance.fast_bam <- function(x, ...) {
  cbind(gam_statistics(x), rho = x$AR1.rho)
}

gam_statistics <- function(model) {
  data.frame(df = sum(model$edf), logLik = c(logLik(model)), AIC = stats::AIC(model),
             BIC = stats::BIC(model), deviance = model$deviance, df.residual = model$df.residual,
             nobs = nobs(model), sigma = sqrt(model$sig2))
}

#' @rdname tidy_methods
#' @export
tidy.difference_gam <- function(x, ...) {
  terms <- gam_terms(summary(x$model))
  terms[names(terms) != "p.value"]
}

#' @rdname tidy_methods
#' @export
glance.difference_gam <- function(x, ...) {
  cbind(gam_statistics(x$model), delta_aic = x$delta_aic)
}

#' @rdname tidy_methods
#' @export
tidy.duration_models <- function(x, ...) {
  x$coefficients
}

#' @rdname tidy_methods
#' @export
glance.duration_models <- function(x, ...) {
  x$fit
}

#' @rdname tidy_methods
#' @export
as.data.frame.duration_models <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint: object_name_linter, line_length_linter.
  tidy(x)
}

draw_autoplot <- function(x, ...) {
  print(ggplot2::autoplot(x, ...))
}

#' @export
plot.difference_gam <- draw_autoplot

#' @export
plot.duration_models <- draw_autoplot

#' @rdname tidy_methods
#' @export
tidy.form_gamm <- function(x, ...) {
  broom_names(x$contrasts)
}

broom_names <- function(table) {
  brooms <- c(p_value = "p.value", q_value = "q.value", effect_size = "estimate",
              effect_low = "conf.low", effect_high = "conf.high")
  own <- names(table) %in% names(brooms)
  names(table)[own] <- brooms[names(table)[own]]
  table
}

#' @rdname tidy_methods
#' @export
glance.form_gamm <- function(x, ...) {
  data.frame(nobs = sum(x$models$n_values), n_models = nrow(x$models),
             n_excluded = nrow(x$excluded), n_failed_checks = sum(!x$checks$ok))
}

#' @rdname tidy_methods
#' @export
as.data.frame.form_gamm <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint: object_name_linter, line_length_linter.
  x$cells
}

#' @export
plot.form_gamm <- draw_autoplot
