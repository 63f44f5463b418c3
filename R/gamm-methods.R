#' Methods for a fast GAMM
#'
#' These give what mgcv's methods give, without its matrices of all coefficients by all.
#'
#' @param x,object A [fast_bam()].
#' @param re.test Whether to test the random terms, as [mgcv::summary.gam()] does. That takes
#'   minutes for a few thousand coefficients, so by default it is done for up to 1,000. Otherwise
#'   their rows have degrees of freedom only.
#' @param ... Passed to mgcv's method.
#' @return `summary()` gives mgcv's summary, and `plot()` draws mgcv's plots. `autoplot()` gives a
#'   ggplot of the fixed smooths of one variable, with pointwise 95% intervals.
#' @seealso [tidy_methods]
#' @examples
#' fit <- fast_bam(f2 ~ group + s(time) + s(time, by = group) + s(time, speaker, bs = "fs", m = 1),
#'                 data = glides, rho = 0.6, AR.start = start)
#' summary(fit)
#' ggplot2::autoplot(fit)
#' @name fast_bam_methods
NULL

#' @rdname fast_bam_methods
#' @export
summary.fast_bam <- function(object, re.test = length(object$edf) <= 1000, ...) { # nolint: object_name_linter, line_length_linter.
  if (re.test) {
    require_dense(length(object$edf))
    for (name in c("Vp", "Ve")) object[[name]] <- as.matrix(object[[name]])
    return(mgcv::summary.gam(object, ...))
  }
  result <- mgcv::summary.gam(without_random_terms(object, "gram"), re.test = FALSE, ...)
  labels <- vapply(object$smooth, `[[`, "", "label")
  edf <- vapply(object$smooth, function(smooth) sum(object$edf[smooth_columns(smooth)]), 0)
  table <- cbind(edf = edf, Ref.df = NA, F = NA, `p-value` = NA)
  rownames(table) <- labels
  tested <- result$s.table
  # A smooth that can shrink to nothing is tested as a variance, given the random terms.
  if (NROW(tested) < sum(!vapply(object$smooth, is_random_smooth, NA))) {
    tested <- rbind(mgcv::summary.gam(without_random_terms(object, "schur"), ...)$s.table, tested)
  }
  table[rownames(tested), ] <- tested
  fixed <- seq_along(object$fixed$columns)
  result$se <- result$se[fixed]
  for (name in c("cov.scaled", "cov.unscaled")) result[[name]] <- result[[name]][fixed, fixed]
  result[c("s.table", "edf", "s.pv", "chi.sq", "m", "np")] <-
    list(table, edf, unname(table[, 4]), table[, 2] * table[, 3], length(edf), length(object$edf))
  result
}

# The model as if its random terms were part of the errors, with `gram` as its cross product.
without_random_terms <- function(object, gram) {
  fixed <- object$fixed
  part <- unclass(object)
  random <- vapply(object$smooth, is_random_smooth, NA)
  part$sp <- object$sp[rep(!random, lengths(lapply(object$smooth, `[[`, "S")))]
  part$smooth <- lapply(object$smooth[!random], function(smooth) {
    places <- match(c(smooth$first.para, smooth$last.para), fixed$columns)
    replace(smooth, c("first.para", "last.para"), as.list(places))
  })
  part$coefficients <- object$coefficients[fixed$columns]
  # mgcv sums `edf` for the residual degrees of freedom, so one more column has the random terms'.
  part$coefficients <- c(part$coefficients, 0)
  part$edf <- c(object$edf[fixed$columns], sum(object$edf[-fixed$columns]))
  wider <- function(square) rbind(cbind(square, 0), c(0 * square[1, ], 1))
  part$edf1 <- fixed$edf1
  part$Vp <- wider(fixed$Vp)
  part$Ve <- wider(fixed$Vp %*% fixed$schur %*% fixed$Vp / object$sig2)
  part$R <- wider(gram_root(fixed[[gram]]))
  structure(part, class = c("gam", "glm", "lm"))
}

#' @export
predict.fast_bam <- function(object, ..., block.size = max(1, 5e6 %/% length(object$edf))) { # nolint: object_name_linter, line_length_linter.
  mgcv::predict.gam(object, ..., block.size = block.size)
}

#' @rdname fast_bam_methods
#' @export
plot.fast_bam <- function(x, ...) {
  x$smooth <- lapply(x$smooth, function(smooth) {
    if (is_random_smooth(smooth)) class(smooth) <- c("compact_smooth", class(smooth))
    smooth
  })
  # For parametric terms mgcv drops the class, without which a part is not computed on first use.
  if (isTRUE(list(...)$all.terms)) x$Vp <- x$Vp
  mgcv::plot.gam(x, ...)
}

# mgcv would build a design with a row for each point of each level's curve.
#' @export
plot.compact_smooth <- function(x, P = NULL, ...) { # nolint: object_name_linter.
  class(x) <- class(x)[-1]
  # mgcv does not register its methods for smooths.
  plot <- utils::getS3method("plot", class(x)[1], envir = asNamespace("mgcv"))
  if (!is.null(P)) {
    return(plot(x, P = P, ...))
  }
  coefficients <- attr(x, "coefficients")
  levels <- length(x$flev)
  x$flev <- x$flev[1]
  x$last.para <- x$first.para
  x$by <- "NA"
  drawn <- plot(x, P = NULL, ...)
  if (is.null(drawn)) {
    return(NULL)
  }
  drawn$fit <- matrix(drawn$X %*% matrix(coefficients, ncol(drawn$X)))
  drawn$nf <- levels
  drawn$X <- NULL
  drawn
}

#' @rdname fast_bam_methods
#' @exportS3Method ggplot2::autoplot
autoplot.fast_bam <- function(object, ...) { # nolint: object_name_linter.
  fixed <- without_random_terms(object, "gram")
  curves <- lapply(fixed$smooth, function(smooth) {
    values <- object$model[[smooth$term[1]]]
    if (length(smooth$term) > 1 || !is.numeric(values)) {
      return(NULL)
    }
    x <- seq(min(values), max(values), length.out = 100)
    smooth$by <- "NA"
    design <- mgcv::PredictMat(smooth, list2DF(stats::setNames(list(x), smooth$term)))
    own <- smooth_columns(smooth)
    data.frame(term = smooth$label, x, estimate = c(design %*% fixed$coefficients[own]),
               margin = stats::qnorm(0.975) * standard_errors(design, fixed$Vp[own, own]))
  })
  curves <- stack_rows(curves)
  if (is.null(curves)) stop_input("The model has no fixed smooth of one variable. Use plot().")
  curves$term <- factor(curves$term, unique(curves$term))
  ggplot2::ggplot(curves, ggplot2::aes(.data$x, .data$estimate)) +
    ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$estimate - .data$margin,
                                      ymax = .data$estimate + .data$margin),
                         fill = house_blue, alpha = 0.2) +
    ggplot2::geom_line(colour = house_blue) +
    ggplot2::facet_wrap("term", scales = "free") +
    ggplot2::labs(x = NULL, y = paste("Partial effect on", names(object$model)[1])) +
    house_theme()
}

standard_errors <- function(design, covariance) {
  sqrt(pmax(rowSums((design %*% covariance) * design), 0))
}
