#' Methods for a difference GAM
#'
#' `summary()`, `coef()`, `vcov()`, `fitted()`, `residuals()`, `logLik()`, `AIC()`, `BIC()` and
#' `nobs()` are those of the mgcv model with the difference surface.
#'
#' @param x,object A [difference_gam()].
#' @param newdata Data frame with `time`, `band`, the covariates, and either the `by` column or
#'   `second`. By default, the long table.
#' @param row.names,optional Ignored.
#' @param ... Passed to mgcv's method.
#' @return `as.data.frame()` gives a row per cell, with `time`, `band`, `difference`,
#'   `standard_error`, and each group's observed and fitted value (`mean_a`, `mean_b`, `fitted_a`,
#'   `fitted_b`). The other methods return what mgcv's do.
#' @examples
#' pair <- simulate_pair(n = 40)
#' fit <- difference_gam(pair$form, pair$tokens, covariates = "duration")
#' summary(fit)
#' AIC(fit)
#' predict(fit, data.frame(word = c("wait", "weight"), time = 15, band = 6, duration = 0.3))
#' head(as.data.frame(fit))
#' @name difference_gam_methods
NULL

#' @rdname difference_gam_methods
#' @export
print.difference_gam <- function(x, ...) {
  peak <- arrayInd(which.max(abs(x$difference)), dim(x$difference))
  covariates <- x$covariates
  filled <- covariates[covariates$missing > 0, ]
  writeLines(c(
    sprintf("Difference GAM: %s (%d tokens) minus %s (%d tokens)",
            x$levels[2], x$counts[2], x$levels[1], x$counts[1]),
    deparse1(x$formula),
    if (nrow(covariates)) {
      paste("Covariates:", toString(paste0(covariates$covariate, " (", covariates$term, ")")))
    },
    sprintf("%s is missing for %d tokens.", filled$covariate, filled$missing),
    sprintf("Largest difference: %.3g at band %d, time step %d",
            x$difference[peak], peak[1], peak[2]),
    sprintf("Delta AIC: %.1f. It describes the fit; contrast_test() tests the difference.",
            x$delta_aic),
    sprintf("Warning: %s", x$warnings)
  ))
  invisible(x)
}

#' @rdname difference_gam_methods
#' @export
summary.difference_gam <- function(object, ...) {
  result <- summary(object$model, ...)
  result$fit <- object
  class(result) <- c("summary.difference_gam", class(result))
  result
}

#' @export
print.summary.difference_gam <- function(x, ...) {
  print(x$fit)
  NextMethod()
  writeLines("These p-values treat a token's cells as independent, and are far too small.")
  invisible(x)
}

#' @rdname difference_gam_methods
#' @export
predict.difference_gam <- function(object, newdata, ...) {
  if (missing(newdata)) {
    return(stats::predict(object$model, ...))
  }
  layout <- object$layout
  own <- names(newdata) %in% setdiff(names(layout$renamed), long_names)
  names(newdata)[own] <- layout$renamed[names(newdata)[own]]
  if (layout$by %in% names(newdata)) {
    second <- match(as.character(newdata[[layout$by]]), object$levels) - 1
    if (anyNA(second)) stop_input(quoted(object$by), " must be one of ", quoted(object$levels), ".")
    newdata$second <- second
  }
  stats::predict(object$model, newdata, ...)
}

#' @rdname difference_gam_methods
#' @exportS3Method stats::coef
coef.difference_gam <- function(object, ...) {
  stats::coef(object$model, ...)
}

#' @rdname difference_gam_methods
#' @exportS3Method stats::vcov
vcov.difference_gam <- function(object, ...) {
  stats::vcov(object$model, ...)
}

#' @rdname difference_gam_methods
#' @exportS3Method stats::fitted
fitted.difference_gam <- function(object, ...) {
  stats::fitted(object$model, ...)
}

#' @rdname difference_gam_methods
#' @exportS3Method stats::residuals
residuals.difference_gam <- function(object, ...) {
  stats::residuals(object$model, ...)
}

#' @rdname difference_gam_methods
#' @importFrom stats logLik
#' @export
logLik.difference_gam <- function(object, ...) {
  structure(logLik(object$model, ...), nobs = nobs(object))
}

#' @rdname difference_gam_methods
#' @importFrom stats nobs
#' @export
nobs.difference_gam <- function(object, ...) {
  sum(object$counts) * length(object$difference)
}

#' @rdname difference_gam_methods
#' @export
as.data.frame.difference_gam <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint: object_name_linter, line_length_linter.
  means <- matrix(aperm(x$means), ncol = 2)
  fitted <- matrix(aperm(x$fitted), ncol = 2)
  data.frame(
    x$layout$grid, difference = c(t(x$difference)), standard_error = c(t(x$standard_error)),
    mean_a = means[, 1], mean_b = means[, 2], fitted_a = fitted[, 1], fitted_b = fitted[, 2]
  )
}

# Leverages need the whole design, so they are computed on request.
#' @exportS3Method stats::influence
influence.expanded_gam <- function(model, ...) {
  c(stats::predict(model, se.fit = TRUE)$se.fit^2) / model$sig2
}

#' @exportS3Method stats::cooks.distance
cooks.distance.expanded_gam <- function(model, ...) { # nolint: object_name_linter.
  leverage <- stats::influence(model)
  (stats::residuals(model) / (1 - leverage))^2 * leverage / (model$sig2 * sum(model$edf))
}

#' @export
update.expanded_gam <- function(object, ...) {
  stop_input("This model cannot be updated. Call difference_gam() with other `covariates`, `k` or ",
             "`formula`.")
}

#' @export
summary.saved_gam <- function(object, ...) {
  result <- NextMethod()
  result$r.sq <- 1 - object$deviance / object$null.deviance * object$df.null / object$df.residual
  result
}

#' @export
residuals.saved_gam <- function(object, ...) {
  stop_input("A saved fit has no spectrograms, and so no residuals. Fit it again with ",
             "difference_gam().")
}
